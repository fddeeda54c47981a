from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from mbrl.benchmarks import frames
from mbrl.benchmarks.bundled import load_bundled
from mbrl.benchmarks.frames import cached_frames
from mbrl.data.recordings import Recording
from mbrl.envs.dmc import DMControl
from mbrl.errors import MbrlError
from mbrl.resources import BUNDLED_DATA
from tests.parts import disk_full_after

RECORDING = Recording.load(BUNDLED_DATA / "walker_medium_replay.npz")
STATES = RECORDING.physics[::5000]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MBRL_CACHE", str(tmp_path))
    return tmp_path / "frames"


def test_walker_medium_replay_has_its_documented_size_and_quality():
    assert (RECORDING.is_first.sum(), (~RECORDING.is_first).sum()) == (120, 60_000)
    assert RECORDING.reward.sum(dtype=np.float64) / 120 == pytest.approx(413.56, abs=0.01)
    assert sum(path.stat().st_size for path in BUNDLED_DATA.iterdir()) < 15e6


def test_each_recorded_action_leads_to_its_own_row():
    env, errors = DMControl("walker", "walk"), []
    for row in np.flatnonzero(~RECORDING.is_first)[::499]:
        env.reset(seed=0)
        env.observe_state(RECORDING.physics[row - 1])
        _, reward, *_, info = env.step(RECORDING.action[row])
        errors.append(
            [abs(info["physics"] - RECORDING.physics[row]).max(), reward - RECORDING.reward[row]]
        )
    assert np.quantile(np.abs(errors), 0.9, axis=0).max() < 1e-2


@pytest.mark.parametrize("size", [64, 128])
def test_cached_frames_are_the_environments_in_order(cache, monkeypatch, size):
    monkeypatch.setattr(frames, "FRAMES_PER_TASK", 3)
    with closing(DMControl("walker", "walk", image_size=size)) as env:
        expected = [env.observe_state(state)["image"] for state in STATES]
    cached = cached_frames("walker", "walk", STATES, size)
    np.testing.assert_allclose(cached.astype(int), expected, atol=1)


def test_two_jobs_at_once_render_once(cache, monkeypatch):
    renders, render = [], frames._write
    monkeypatch.setattr(frames, "_write", lambda *given: renders.append(render(*given)))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cached_frames("walker", "walk", STATES, 64), range(2))
    assert len(renders) == 1
    np.testing.assert_array_equal(first, second)


def test_a_full_disk_leaves_no_cache_to_trust(cache):
    with disk_full_after(30_000), pytest.raises(MbrlError, match="Cannot write"):
        cached_frames("walker", "walk", STATES, 64)
    assert not list(cache.glob("*.npy"))


def test_what_a_killed_job_left_is_rendered_again(cache):
    whole = np.array(cached_frames("walker", "walk", STATES, 64))
    (path,) = cache.glob("*.npy")
    path.rename(path.with_name(f".partial-{path.name}")).write_bytes(b"\0" * 500_000)
    np.testing.assert_allclose(
        cached_frames("walker", "walk", STATES, 64).astype(int), whole, atol=1
    )
    assert list(cache.glob("*.npy")) == [path]


def test_the_fingerprint_names_the_states_but_not_the_renderer():
    first, other = (load_bundled("walker_medium_replay", episodes=2) for _ in range(2))
    other.observation["image"][0] += 1
    assert first.fingerprint == other.fingerprint
    assert first.fingerprint != load_bundled("walker_medium_replay", episodes=1).fingerprint


def test_a_few_episodes_come_with_their_proprioception():
    data = load_bundled("walker_medium_replay", episodes=2, proprio=["velocity"])
    assert data.observation["image"].shape == (1002, 64, 64, 3)
    np.testing.assert_array_equal(data.observation["velocity"], RECORDING.physics[:1002, 9:])
