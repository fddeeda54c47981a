import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

from mbrl.envs.dmc import DMControl
from mbrl.errors import MbrlError

POSE = np.array([-0.1, 0.4, 0.2, 0.7, -0.9, 0.1, -0.3, -0.4, 0.3] + [0.0] * 9)


@pytest.fixture
def walker():
    with closing(DMControl("walker", "walk", image_size=64)) as env:
        yield env


def pixel_error(frame, reference):
    return np.abs(frame.astype(float) - reference).mean()


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_passes_gymnasiums_checker(walker):
    check_env(walker, skip_render_check=True)


def test_the_time_limit_truncates_after_500_steps_and_does_not_terminate():
    env = DMControl("walker", "walk")
    env.reset(seed=0)
    flags = [env.step(np.zeros(6))[2:4] for _ in range(500)]
    assert flags == [(False, False)] * 499 + [(False, True)]


def test_a_repeated_action_sums_its_rewards():
    once, twice = (DMControl("walker", "walk", action_repeat=n) for n in (1, 2))
    once.reset(seed=3), twice.reset(seed=3)
    action = np.full(6, 0.3)
    steps, step = [once.step(action) for _ in range(2)], twice.step(action)
    assert step[1] == steps[0][1] + steps[1][1]
    np.testing.assert_array_equal(step[4]["physics"], steps[1][4]["physics"])


def test_actions_span_the_tasks_own_bounds():
    env = DMControl("quadruped", "walk")
    env.reset(seed=0)
    for side, sign in enumerate((-1, 1)):
        env.step(np.full(12, sign))
        np.testing.assert_allclose(
            env.physics.data.ctrl, env.physics.model.actuator_ctrlrange[:, side]
        )


def test_a_recorded_state_shows_what_the_agent_saw(walker):
    walker.reset(seed=0)
    seen, *_, info = walker.step(np.ones(6))
    walker.reset(seed=1)
    for key, value in walker.observe_state(info["physics"]).items():
        np.testing.assert_allclose(
            value.astype(float), seen[key], atol=1 if key == "image" else 1e-6
        )


def test_frames_look_as_they_did_under_mujoco_3_3(walker):
    # Drawn by MuJoCo 3.3.0 through dm_control's own `physics.render`, at its default quality.
    stored = np.array(Image.open(Path(__file__).with_name("walker_pose.png")))
    assert pixel_error(walker.observe_state(POSE)["image"], stored) < 1


def test_frames_look_like_those_published_in_2021(walker, walker_sample):
    for path in walker_sample.glob("*.npz"):
        with np.load(path) as episode:
            cosines_and_sines, frame = episode["orientations"][0].astype(float), episode["image"][0]
        pitch = np.arctan2(cosines_and_sines[1::2], cosines_and_sines[::2])
        parents = pitch[[0, 1, 2, 0, 4, 5]]
        joints = np.angle(np.exp(1j * (parents - pitch[1:])))
        state = np.concatenate([[0, 0, pitch[0]], joints, np.zeros(9)])
        assert pixel_error(walker.observe_state(state)["image"], frame) < 3


def test_an_unknown_task_lists_the_real_ones():
    with pytest.raises(MbrlError, match=r"Unknown walker task 'wlak'.*stand, walk"):
        DMControl("walker", "wlak")


def test_a_failure_to_render_names_the_back_end_and_the_fix():
    code = "from mbrl.envs.dmc import DMControl; DMControl('walker', 'walk', image_size=64)"
    environment = os.environ | {"MUJOCO_GL": "egl", "MUJOCO_EGL_DEVICE_ID": "99"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    message = run.stderr.decode().splitlines()[-1]
    assert "Cannot render with MUJOCO_GL=egl" in message
    assert "apt-get install" in message
