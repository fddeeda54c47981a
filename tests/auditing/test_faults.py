"""One fault planted in each of many seeded datasets."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from mbrl.auditing.report import audit
from mbrl.benchmarks.bundled import load_bundled
from mbrl.envs.dmc import DMControl
from tests import formats
from tests.formats import Played

STEPS, EPISODES, SIDE = 80, 10, 32


def pushed_dot(random, pixels, policy):
    """A dot with inertia, pulled to the middle. A policy pushes it there too, with noise."""
    state, states, actions = np.r_[random.uniform(-0.5, 0.5, 2), 0, 0], [], []
    for _ in range(STEPS):
        states.append(state)
        noise = random.uniform(-1, 1, 2)
        actions.append(0.6 * noise - np.tanh(2 * state[:2]) * 0.4 if policy else noise)
        velocity = 0.4 * state[2:] + 0.15 * actions[-1] - 0.1 * state[:2]
        state = np.r_[state[:2] + velocity, velocity]
    seen = np.float32([*states, state])
    rewards = 1 - np.abs(seen[1:, :2]).sum(1)
    if pixels:
        x, y = np.exp(-((np.linspace(-1, 1, SIDE) - seen.T[:2, :, None]) ** 2) * 12)
        seen = (x[:, None, :, None] * y[:, :, None, None] * [250, 120, 60]).astype(np.uint8)
    return Played(seen, np.float32(actions), rewards, False)


def clean_files(seed):
    random, pixels, policy = np.random.default_rng(seed), seed % 2, seed % 4 > 1
    episodes = [pushed_dot(random, pixels, policy) for _ in range(EPISODES)]
    return random, [
        {"image" if pixels else "state": e.observations} | formats.led_to(e) for e in episodes
    ]


def write(folder, files):
    for index, arrays in enumerate(files):
        np.savez(folder / f"{index}.npz", **arrays)


def shift(rows):
    def plant(files, one, row):
        # Cut to the rows that have a real action, so that only the dynamics show the fault.
        for arrays in files:
            arrays["action"] = np.roll(arrays["action"], rows, 0)
            arrays |= {key: column[2:-2] for key, column in arrays.items()}
            arrays["action"][0] = 0

    return plant


def freeze(files, one, row):
    seen = next(iter(one.values()))
    seen[row : row + 6] = seen[row]


def end_in_terminals(files, one, row):
    for arrays in files:
        arrays["discount"][-1] = 0


FAULTS = {
    "NaN reward": ("not finite", lambda files, one, row: one["reward"].put(row, np.nan)),
    "infinite action": ("not finite", lambda files, one, row: one["action"].put(2 * row, np.inf)),
    "ragged": ("differ in length", lambda files, one, row: one.update(reward=one["reward"][:row])),
    "duplicate": ("duplicate", lambda files, one, row: files.append(one)),
    "frozen": ("frozen", freeze),
    "out of range": ("out of range", lambda files, one, row: one["action"].put(2 * row, 3)),
    "time limits": ("look like time limits", end_in_terminals),
    "inner terminal": ("is terminal, but", lambda files, one, row: one["discount"].put(row, 0)),
    "early actions": ("data.action_shift=1", shift(-1)),
    "late actions": ("data.action_shift=-1", shift(1)),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_and_nothing_else(tmp_path, fault, seed):
    (words, plant), (random, files) = (
        FAULTS[fault],
        clean_files(4 * list(FAULTS).index(fault) + seed),
    )
    plant(files, files[random.integers(EPISODES)], random.integers(5, STEPS - 10))
    write(tmp_path, files)
    (finding,) = audit(tmp_path).findings
    assert words in finding.message


@pytest.mark.parametrize("seed", range(100, 108))
def test_clean_data_raises_no_alarm(tmp_path, seed):
    write(tmp_path, clean_files(seed)[1])
    outcome = audit(tmp_path)
    assert (outcome.findings, outcome.lags.best) == ([], 0)


def test_a_fixed_policys_reactions_are_not_taken_for_late_actions():
    state = np.random.default_rng(0).normal(0, 0.1, (500, 2))
    for row in range(1, len(state)):
        state[row] += state[row - 1] + -0.95 * state[row - 1]
    outcome = audit({"observations": state, "actions": -0.95 * state[:-1], "rewards": state[1:, 0]})
    assert max(outcome.lags.scores, key=outcome.lags.scores.get) == 1
    assert not outcome.findings


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("extra", ["step", "prev_action"])
def test_vectors_that_show_no_dynamics_do_not_hide_or_fake_a_shift(extra, rows):
    _, files = clean_files(1)
    for arrays in files:
        true = arrays["action"]
        arrays[extra] = np.arange(len(true)) if extra == "step" else np.roll(true, 1, 0)
    shift(rows)(files, None, None)
    assert audit(files).lags.best == rows


def test_joined_episodes_and_a_slow_camera_are_noticed():
    random = np.random.default_rng(0)
    walks = [formats.played(40, seed=seed, pixels=False) for seed in range(6)]
    walks = [
        e._replace(observations=e.observations.cumsum(0) / 50 + random.normal(size=5))
        for e in walks
    ]
    assert [each.kind for each in audit(formats.table(walks)).findings] == ["unmarked_ends"]
    _, files = clean_files(1)
    for arrays in files:
        arrays["image"] = arrays["image"][np.arange(STEPS + 1) // 5 * 5]
    assert "frozen" in {each.kind for each in audit(files).findings}


def test_the_odd_file_is_blamed_even_if_it_comes_first():
    _, files = clean_files(0)
    files[0]["state"], files[1]["action"] = (
        files[0]["state"][:, :3],
        files[1]["action"].repeat(2, 1),
    )
    files[2]["reward"] *= -1e18
    outcome = audit(files)
    assert [each.message[:9] for each in outcome.findings] == ["arrays[0]", "arrays[1]"]
    assert "episodes     8," in repr(outcome)


def test_shuffled_transitions_are_noticed():
    e = formats.played(50, pixels=False)
    arrays = formats.table([e], next_observations=lambda e: e.observations[1:])
    order = np.random.default_rng(0).permutation(50)
    findings = audit({key: column[order] for key, column in arrays.items()}).findings
    assert [each.kind for each in findings] == ["fragments"]


@pytest.fixture(scope="module")
def walker():
    return load_bundled("walker_medium_replay", episodes=2)


@pytest.mark.parametrize(
    ("change", "settings", "kinds"),
    [
        ({}, {}, set()),
        ({"physics": lambda _: None}, {}, set()),
        ({}, {"camera": 1}, {"simulator_look"}),
        ({"physics": lambda _: None}, {"camera": 1}, {"simulator_look"}),
        ({}, {"action_repeat": 1}, {"simulator_dynamics"}),
        ({}, {"task": "stand"}, {"simulator_reward"}),
        ({}, {"domain": "hopper", "task": "hop"}, {"simulator_shapes"}),
        ({"reward": lambda x: np.roll(x, 1)}, {}, {"simulator_reward"}),
        ({"action": lambda x: np.roll(x, 1, 0)}, {}, {"shifted_actions"}),
    ],
)
def test_a_simulator_is_held_against_the_data(walker, change, settings, kinds):
    data = replace(walker, **{key: alter(getattr(walker, key)) for key, alter in change.items()})
    make_env = partial(DMControl, **{"domain": "walker", "task": "walk"} | settings)
    assert {each.kind for each in audit(data, make_env).findings} == kinds


def test_the_moved_floor_shows_against_frames_from_2021(walker_sample, monkeypatch):
    make_env = partial(DMControl, "walker", "walk")
    assert not audit(walker_sample, make_env).findings
    from mbrl.envs import dmc_camera  # Only once the back end is chosen.

    if tuple(map(int, dmc_camera.mujoco.mj_versionString().split(".")[:2])) >= (3, 12):
        monkeypatch.setattr(dmc_camera, "_restore_published_floor", lambda model: None)
        assert [each.kind for each in audit(walker_sample, make_env).findings] == ["simulator_look"]


def test_the_command_lists_every_problem_and_imports_nothing_heavy(tmp_path):
    _, files = clean_files(1)
    files[1]["reward"][7] = files[1]["action"][9, 0] = np.nan
    files[2]["image"] = files[2]["image"][:, :20]
    files[3]["action"] = files[3]["action"][:-5]
    write(tmp_path, [*files, files[0]])
    (tmp_path / "4.npz").write_bytes((tmp_path / "4.npz").read_bytes()[:999])
    damaged = bytearray((tmp_path / "5.npz").read_bytes())
    damaged[230_000] ^= 1
    (tmp_path / "5.npz").write_bytes(damaged)
    command = [sys.executable, "-X", "importtime", "-m", "mbrl.audit", tmp_path, "--json"]
    run = subprocess.run(command, capture_output=True, text=True)
    report = json.loads(run.stdout)
    assert (run.returncode, report["episodes"], report["transitions"]) == (1, 7, 7 * STEPS)
    for name, words, problem in zip(
        [1, 1, 3, 4, 2, 5, 10],
        ["'action'", "'reward'", "length", "truncated", "shape", "damaged in 'image'", "duplicate"],
        report["problems"],
        strict=True,
    ):
        assert f"/{name}.npz" in problem
        assert words in problem
    assert Image.open(report["contact_sheet"]).size == (978, 672)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "h5py" in imported
    assert not imported & {"torch", "mujoco", "dm_control", "gymnasium", "hydra"}
