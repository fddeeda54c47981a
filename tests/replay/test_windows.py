import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mbrl.replay.windows import WindowSampler
from tests.counting import counting_episodes


def start_shares(lengths, window, **options):
    sampler = WindowSampler(counting_episodes(lengths, side=1), **options)
    return (sampler.sample_rows(20_000, window)[0][0].bincount() / 20_000).tolist()


def test_every_start_occurs_equally_often_and_no_other():
    assert start_shares([10], 4) == pytest.approx([1 / 7] * 7, abs=0.01)


def test_favouring_ends_gives_the_last_window_the_starts_that_would_not_fit():
    assert start_shares([10], 4, favour_ends=True) == pytest.approx([0.1] * 6 + [0.4], abs=0.01)


def test_episodes_are_drawn_uniformly_and_not_by_length():
    assert start_shares([4, 100], 4)[0] == pytest.approx(0.5, abs=0.01)


@given(st.lists(st.integers(2, 12), min_size=1, max_size=5), st.integers(1, 14), st.booleans())
def test_windows_are_aligned_stay_in_one_episode_and_mask_their_padding(lengths, window, ends):
    torch.manual_seed(0)
    data = counting_episodes(lengths, terminal=[0], side=1)
    batch = WindowSampler(data, favour_ends=ends).sample(16, window)
    for column in range(16):
        valid = batch.valid[:, column]
        rows = batch.observation["count"][valid, column, 0].long().numpy()
        episode = (data.starts <= rows[0]).sum() - 1
        assert valid.tolist() == [t < lengths[episode] for t in range(window)]
        assert rows.tolist() == list(range(rows[0], rows[0] + len(rows)))
        assert not data.is_first[rows[1:]].any()
        assert batch.observation["image"][valid, column, 0, 0, 0].tolist() == rows.tolist()
        assert batch.action[valid, column].tolist() == data.action[rows].tolist()
        assert batch.reward[valid, column].tolist() == data.reward[rows].tolist()
        assert batch.is_terminal[valid, column].tolist() == (rows == lengths[0] - 1).tolist()
