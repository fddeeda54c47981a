import numpy as np
import pytest

import mbrl
from mbrl.data.loading import read_dataset
from mbrl.data.options import Options
from mbrl.errors import MbrlError
from mbrl.types import ActionSpace
from tests import formats
from tests.formats import played

WIDE = ActionSpace.between([-4, 0], [4, 8])
SMALL = [[-1, 0], [0.5, 1], [0, 0.5]]
LARGE = [[-2, 2], [2, 6], [1, 4]]


def read(folder, write, actions, env=None, **options):
    write(folder, [played(3, True, pixels=False)._replace(actions=np.array(actions))])
    return read_dataset(folder, Options(**options), env)


@pytest.mark.parametrize(
    ("write", "logged", "env", "loaded", "bounds", "warns"),
    [
        # Logs in an environment's units.
        (formats.d4rl, SMALL, None, SMALL, None, False),
        (formats.d4rl, SMALL, WIDE, [[-0.25, -1], [0.125, -0.75], [0, -0.875]], WIDE.bounds, False),
        (formats.d4rl, LARGE, None, [[-1, -1], [1, 1], [0.5, 0]], ((-2, 2), (2, 6)), True),
        (formats.d4rl, LARGE, ActionSpace(2), [[-1, 1], [1, 1], [1, 1]], None, True),
        # Normalised logs.
        (formats.drqv2, SMALL, WIDE, SMALL, WIDE.bounds, False),
        (formats.drqv2, LARGE, None, [[-1, 1], [1, 1], [1, 1]], None, True),
        # Normalised, unless they cannot be.
        (formats.dreamer, SMALL, WIDE, SMALL, WIDE.bounds, False),
        (formats.dreamer, LARGE, WIDE, [[-0.5, -0.5], [0.5, 0.5], [0.25, 0]], WIDE.bounds, False),
        (formats.dreamer, LARGE, None, [[-1, -1], [1, 1], [0.5, 0]], ((-2, 2), (2, 6)), True),
    ],
)
def test_actions_are_mapped_as_the_format_implies(
    tmp_path, write, logged, env, loaded, bounds, warns
):
    data = read(tmp_path, write, np.float32(logged), env)
    assert (data.action[1:].tolist(), data.action_bounds) == (loaded, bounds)
    assert [each.kind for each in data.problems] == ["action_range"] * warns


def test_declared_and_stated_bounds_come_before_the_datas_own(tmp_path):
    def minari(folder, episodes):
        formats.minari(folder, episodes, {"type": "Box", "low": [-4, 0], "high": [4, 8]})

    declared = read(tmp_path, minari, np.float32(LARGE))
    assert (declared.action[1].tolist(), declared.action_bounds) == ([-0.5, -0.5], WIDE.bounds)
    stated = read(tmp_path, minari, np.float32(LARGE), action_bounds=(-8, 8))
    assert stated.action[1].tolist() == [-0.25, 0.25]
    mbrl.save_dataset(declared, tmp_path / "saved")
    assert mbrl.load_dataset(tmp_path / "saved").fingerprint == declared.fingerprint


@pytest.mark.parametrize("write", [formats.dreamer, formats.d4rl])
@pytest.mark.parametrize("actions", [[2, 0, 1], [[2.0], [0.0], [1.0]], np.eye(3)[[2, 0, 1]]])
def test_discrete_actions_become_one_hot(tmp_path, write, actions):
    data = read(tmp_path, write, actions)
    assert data.discrete
    assert data.action.tolist() == [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]]
    assert read(tmp_path, write, actions, ActionSpace(5, discrete=True)).action.shape == (4, 5)
    assert not read(tmp_path, write, actions, discrete=False).discrete
    with pytest.raises(MbrlError, match="has 3 choices, past the 2 allowed"):
        read(tmp_path, write, actions, ActionSpace(2, discrete=True))


def test_a_loaded_policy_acts_in_the_units_of_the_logs(tmp_path, quick):
    e = played(30, pixels=False)
    formats.d4rl(tmp_path, [e._replace(actions=e.actions * [1, 50] + [10, 0])])
    mbrl.run("lompo_walker", **quick | {"data.path": tmp_path / "d.hdf5"})
    policy = mbrl.load_policy(quick["run_dir"])
    assert 9 < policy.act(e.observations[0])[0] < 11
    policy.actor = lambda features: features.new_tensor([[-1.0, 1.0]])
    extremes = [e.actions[:, 0].min() + 10, e.actions[:, 1].max() * 50]
    assert policy.act(e.observations[1]).tolist() == pytest.approx(extremes)


def test_saved_data_keeps_its_keys_and_is_never_scaled_twice(tmp_path):
    e = played(5, pixels=False)
    seen = {"goal": e.observations[:, :2], "observation": e.observations}
    arrays = {"observations": seen, "actions": e.actions * 2, "rewards": e.rewards}
    mbrl.save_dataset(data := mbrl.load_dataset(arrays, action_bounds=(-2, 2)), tmp_path)
    for options in ({}, {"action_bounds": (-2, 2)}):
        assert mbrl.load_dataset(tmp_path, **options).fingerprint == data.fingerprint


def test_neither_a_new_name_nor_one_stray_value_changes_the_scale():
    e = played(99, pixels=False)
    arrays = formats.led_to(e) | {"state": e.observations, "next_value": np.ones(100)}
    arrays["u"] = arrays.pop("action")
    arrays["u"][-1, 0] = 50
    for env in (None, WIDE):
        data = read_dataset(arrays, Options(keys={"action": "u"}), env)
        np.testing.assert_array_equal(data.action[1:-1], e.actions[:-1])
        assert (data.action[-1, 0], data.problems[0].kind) == (1, "action_range")
