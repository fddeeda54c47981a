from pathlib import Path

import h5py
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mbrl.errors import MbrlError
from mbrl.replay.latent import LatentReplay
from mbrl.replay.latent_file import load_replay, save_replay
from mbrl.replay.windows import WindowSampler
from tests.counting import counting_episodes
from tests.parts import CountingModel, disk_full_after, random_transitions


def make_replay(lengths=(4, 3), terminal=(1,)):
    data = counting_episodes(lengths, terminal, side=1)
    return LatentReplay(WindowSampler(data), CountingModel(), imagined_capacity=10)


def test_a_real_transition_pairs_a_state_with_the_next_rows_action_and_reward():
    replay = make_replay()
    replay.encode([0, 1])
    real = replay.real.contents()
    assert real.state[:, 0].tolist() == [0, 1, 2, 4, 5]
    assert real.next_state[:, 0].tolist() == [1, 2, 3, 5, 6]
    assert real.action[:, 0].tolist() == pytest.approx([0.001, 0.002, 0.003, 0.005, 0.006])
    assert real.reward.tolist() == pytest.approx([0.1, 0.2, 0.3, 0.5, 0.6])
    assert real.terminal.tolist() == [0, 0, 0, 0, 1]  # The first episode hit a time limit.


@given(st.lists(st.integers(2, 8), min_size=1, max_size=5), st.integers(1, 12))
def test_encoding_again_keeps_each_transition_once_and_embeds_no_frame_twice(lengths, refreshes):
    replay = make_replay(lengths)
    replay.encode(range(len(lengths)))
    before = replay.real.contents().state[:, 0].tolist()
    for turn in range(refreshes):
        replay.encode([turn % len(lengths)])
        replay.start_states(2, 3)
    assert sorted(replay.real.contents().state[:, 0].tolist()) == before
    assert replay.model.frames_embedded == sum(lengths)


def test_rollouts_start_from_all_states_but_terminal_ones_and_padding():
    starts = make_replay().start_states(200, 5)[:, 0].long().bincount(minlength=7).tolist()
    first, second = starts[0], starts[4]
    assert first + second == 200
    assert starts == [first] * 4 + [second] * 2 + [0]


def test_a_batch_is_real_rows_then_imagined_ones():
    replay = make_replay()
    replay.encode([0, 1])
    replay.imagined.add(random_transitions(4, 1)._replace(reward=-torch.ones(4)))
    assert (replay.sample(3, 5).reward < 0).tolist() == [False] * 3 + [True] * 5


@pytest.fixture
def saved(tmp_path):
    replay = make_replay()
    replay.encode([0, 1])
    replay.imagined.add(random_transitions(13, 1))
    save_replay(replay, tmp_path / "buffer.h5")
    return replay, tmp_path / "buffer.h5"


def test_both_rings_come_back_from_a_file_in_the_original_layout(saved):
    replay, path = saved
    load_replay(loaded := make_replay(), path)
    torch.testing.assert_close(loaded.real.contents(), replay.real.contents(), rtol=0, atol=0)
    torch.testing.assert_close(loaded.imagined.contents(), replay.imagined.contents())
    with h5py.File(path) as file:
        shapes = [file[key].shape for key in ("obs", "actions", "rewards", "next_obs", "terminals")]
    assert shapes == [(5, 1), (5, 2), (5, 1), (5, 1), (5, 1)]


def test_a_file_is_refused_beside_another_model_or_dataset(saved):
    other_model = make_replay()
    other_model.model.weight.data += 1
    with pytest.raises(MbrlError, match=r"buffer\.h5 does not belong.*model_fingerprint"):
        load_replay(other_model, saved[1])
    with pytest.raises(MbrlError, match="dataset_fingerprint"):
        load_replay(make_replay(terminal=[]), saved[1])


def test_a_truncated_file_is_refused_by_name(saved):
    _, path = saved
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(MbrlError, match=r"Cannot read the latent buffer .*buffer\.h5"):
        load_replay(make_replay(), path)


def test_large_tables_live_in_files_and_a_full_disk_is_an_error(cache, monkeypatch, tmp_path):
    def encoded():
        data = counting_episodes([300, 200], side=2)
        replay = LatentReplay(WindowSampler(data), CountingModel(data.shapes), 10)
        replay.encode([0, 1])
        return replay

    in_memory = encoded()
    monkeypatch.setattr("mbrl.runtime.scratch.LARGEST_IN_MEMORY", 100)
    mapped = encoded()
    assert str(cache) in Path("/proc/self/maps").read_text()
    torch.testing.assert_close(mapped.real.contents(), in_memory.real.contents())
    with disk_full_after(9000), pytest.raises(MbrlError, match="Cannot write"):
        save_replay(mapped, tmp_path / "buffer.h5")
    assert not list(tmp_path.glob("*buffer.h5"))
