import re
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import mbrl
from mbrl.auditing.report import audit
from mbrl.benchmarks import frames, generated
from mbrl.benchmarks.bundled import load_bundled
from mbrl.benchmarks.frames import with_frames
from mbrl.benchmarks.names import BUNDLED
from mbrl.benchmarks.source import open_files
from mbrl.config import compose_experiment, resolve
from mbrl.data.episodes import Episodes
from mbrl.data.options import Options
from mbrl.data.recordings import Recording
from mbrl.envs.dmc import DMControl
from mbrl.errors import MbrlError
from mbrl.resources import BUNDLED_DATA

RECORDING = Recording.load(BUNDLED_DATA / "walker_medium_replay.npz")
WALKER = partial(DMControl, "walker", "walk")
# The mean return of each whole set, and how far it may be off on another machine.
DOCUMENTED = {
    name: (float(mean), float(tolerance or 0.01))
    for name, mean, tolerance in re.findall(
        r"\| `(\w+)` \| \d+ \| ([\d.]+)(?: ± ([\d.]+))? \|",
        (BUNDLED_DATA / "README.md").read_text(),
    )
}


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
def test_stored_frames_are_the_environments_in_order(cache, monkeypatch, size):
    monkeypatch.setattr(frames, "FRAMES_PER_TASK", 3)
    data = Episodes({}, **{key: column[::5000] for key, column in vars(RECORDING).items()})
    with closing(WALKER(image_size=size)) as env:
        expected = [env.observe_state(state)["image"] for state in data.physics]
    stored = with_frames(data, WALKER, size).observation["image"]
    np.testing.assert_allclose(stored.astype(int), expected, atol=1)


def test_the_fingerprint_names_the_states_but_not_the_renderer():
    first = load_bundled("walker_medium_replay", episodes=2)
    redrawn = replace(first, observation={"image": first.observation["image"] + 1})
    assert first.fingerprint == redrawn.fingerprint
    assert first.fingerprint != load_bundled("walker_medium_replay", episodes=1).fingerprint


def test_a_few_episodes_come_with_their_proprioception():
    data = load_bundled("walker_medium_replay", episodes=2, proprio=["velocity"])
    assert data.observation["image"].shape == (1002, 64, 64, 3)
    np.testing.assert_array_equal(data.observation["velocity"], RECORDING.physics[:1002, 9:])


@pytest.mark.parametrize("name", BUNDLED)
def test_each_set_is_of_its_quality_and_raises_no_alarm(name):
    domain, task, quality = BUNDLED[name]
    data = load_bundled(name, episodes=None if "replay" in name else 4, pixels=False)
    mean, _ = DOCUMENTED[name]
    assert data.returns.mean() == pytest.approx(
        mean, abs=0.01 if "replay" in name else 10 + mean / 7
    )
    assert not audit(data, partial(DMControl, domain, task)).findings
    config = resolve(*compose_experiment("lompo_walker", {"data": name}))
    assert (config["data"]["name"], config["env"]["domain"], config["env"]["task"]) == (
        name,
        domain,
        task,
    )
    if quality == "medium_expert":
        assert data.returns[::2].max() < data.returns[1::2].min()


@pytest.mark.learning
@pytest.mark.parametrize("name", BUNDLED)
def test_each_whole_set_has_its_documented_mean_and_raises_no_alarm(name):
    data, (mean, tolerance) = load_bundled(name), DOCUMENTED[name]
    assert data.returns.mean() == pytest.approx(mean, abs=tolerance)
    assert data.returns.mean() >= {"walker_expert": 900, "cheetah_expert": 700}.get(name, 0)
    for seen in (data, replace(data, physics=None)):
        assert not audit(seen, partial(DMControl, *BUNDLED[name][:2])).findings


def test_a_set_is_generated_once_and_fewer_episodes_are_its_first(cache, monkeypatch):
    one, two = (load_bundled("cheetah_medium", episodes=n, pixels=False) for n in (1, 2))
    np.testing.assert_array_equal(one.action, two.action[:501])
    monkeypatch.setattr(generated, "record_episode", None)
    assert load_bundled("cheetah_medium", episodes=2, pixels=False).fingerprint == two.fingerprint


def test_exorl_files_give_frames_with_an_environment_and_state_without(tmp_path):
    rows = {key: getattr(RECORDING, key)[:30] for key in ("physics", "action", "reward")}
    with closing(WALKER(image_size=64)) as env:
        seen = [env.observe_state(state) for state in rows["physics"]]
    state = np.stack([np.r_[x["orientations"], x["height"], x["velocity"]] for x in seen])
    np.savez(path := str(tmp_path / "e.npz"), **rows, observation=state, discount=np.ones((30, 1)))
    assert open_files(Options(), path=path).shapes.observation == {"state": (24,)}
    (image,) = open_files(Options(), WALKER, path=path).observation.values()
    np.testing.assert_allclose(image.astype(int), [x["image"] for x in seen], atol=1)
    with closing(WALKER(flat_state=True)) as env:
        np.testing.assert_array_equal(env.observe_state(rows["physics"][9])["state"], state[9])
    with pytest.raises(MbrlError, match=r"'physics' has shape \(18,\)"):
        open_files(Options(), partial(DMControl, "hopper", "hop"), path=path)

    data = {"path": path, "pixels": False}
    result = mbrl.run("lompo_walker", preset="smoke", data=data, run_dir=tmp_path / "run")
    assert (len(result["evaluation"]["returns"]), result["dataset"]["problems"]) == (1, [])


def test_a_run_in_the_wrong_simulator_says_so(tmp_path, capsys):
    settings = {"env": "cheetah_run", "evaluation.episodes": 0, "run_dir": tmp_path}
    problems = mbrl.run("lompo_walker", preset="smoke", **settings)["dataset"]["problems"]
    assert "does not look like the data" in problems[0]
    assert f"Warning: {problems[0]}" in capsys.readouterr().out
