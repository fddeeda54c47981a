import pytest
import torch

from mbrl.nn.returns import discount_products, lambda_returns

REWARD, NEXT_VALUE = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([10.0, 20.0, 40.0])


@pytest.mark.parametrize(
    ("mix", "discount", "expected"),
    [
        (0.0, [0.5, 0.5, 0.5], [6, 12, 23]),  # One-step backups.
        (1.0, [0.5, 0.5, 0.5], [7.75, 13.5, 23]),  # Rewards, then only the last value.
        (0.5, [0.5, 0.5, 0.5], [6.6875, 12.75, 23]),  # 2 + (20 + 23) / 4, 1 + (10 + 12.75) / 4
        (0.5, [0.5, 0.0, 0.5], [4, 2, 23]),  # Nothing after a terminal counts.
    ],
)
def test_returns_have_their_hand_worked_values_in_time_order(mix, discount, expected):
    assert lambda_returns(REWARD, torch.tensor(discount), NEXT_VALUE, mix).tolist() == expected


def test_a_step_is_discounted_by_those_before_it():
    assert discount_products(torch.tensor([0.5, 0.25, 0.0, 0.5])).tolist() == [1, 0.5, 0.125, 0]
