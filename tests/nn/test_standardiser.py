import torch

from mbrl.nn.standardiser import Standardiser


def test_it_standardises_by_all_valid_rows_so_far_and_leaves_a_constant_column_unscaled():
    rows = torch.randn(90, 3) * torch.tensor([1e-3, 50, 0]) + torch.tensor([0, 7, 300.1])
    rows[:30, 1] += 100
    valid, standardiser = torch.arange(90) % 7 < 5, Standardiser(3)
    for batch in zip(rows.split(20), valid.split(20), strict=True):
        standardiser.track(*batch)
    scaled = standardiser(rows[valid])
    torch.testing.assert_close(scaled.mean(0), torch.zeros(3))
    torch.testing.assert_close(scaled.std(0, correction=0), torch.tensor([1.0, 1.0, 0.0]))
    assert standardiser(rows + 1)[0, 2] == 1
