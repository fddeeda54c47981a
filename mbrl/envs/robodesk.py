"""RoboDesk (Kannan et al., 2021)."""

from typing import Literal

import numpy as np
from gymnasium.spaces import Box
from PIL import Image

from mbrl.envs.adapter import SUCCESS, Arrays, Outcome
from mbrl.envs.installing import bare_command, extra_command, import_mujoco, import_suite
from mbrl.envs.mujoco_adapter import PosedAdapter
from mbrl.envs.rendering import Look, View
from mbrl.envs.seeding import global_numpy_seed
from mbrl.errors import choose
from mbrl.types import Count

# RoboDesk's own picture: this view at 120 px, cut down to the desk, and then resized.
VIEW, DRAWN_SIZE, DESK = View((0, 0.535, 1.1), 1.8, 90, -60), 120, (17, 25, 105, 89)
ROBOT_JOINTS = 9
INSTALL = f"{extra_command('robodesk')} && {bare_command('robodesk==1.0.0')}"


class RoboDesk(PosedAdapter):
    """`task` is one of its 18, as in `push_green`. Success is the task's own test of it."""

    def __init__(
        self,
        task: str,
        *,
        reward: Literal["dense", "sparse"] = "dense",
        look: Look = "plain",
        action_repeat: Count = 1,
        max_steps: Count = 500,
        image_size: Count | None = None,
        pixels_only: bool = False,
    ) -> None:
        import_mujoco()
        library = import_suite("RoboDesk", "robodesk", INSTALL)
        self._desk = desk = library.RoboDesk(task, "dense", episode_length=None)
        self._judge = choose("RoboDesk task", task, desk.reward_functions)
        self._is_sparse = reward == "sparse"
        desk._get_obs = dict  # Its own draws at every step, with a call that Pillow has dropped.
        self.physics = desk.physics
        self._open_camera(VIEW, image_size and DRAWN_SIZE, look)
        super().__init__(
            Box(-1, 1, (5,), np.float32),
            image_size=image_size,
            pixels_only=pixels_only,
            max_steps=max_steps,
            action_repeat=action_repeat,
        )

    def _begin(self, seed: int) -> None:
        with global_numpy_seed(seed):
            self._desk.reset()

    def _advance(self, action: np.ndarray) -> Outcome:
        _, dense, _, _ = self._desk.step(action)
        success = float(np.all(self._judge("success")))
        return Outcome(success if self._is_sparse else dense, info={SUCCESS: success})

    def _vectors(self) -> Arrays:
        data = self.physics.data
        return {
            "qpos_robot": data.qpos[:ROBOT_JOINTS],
            "qvel_robot": data.qvel[:ROBOT_JOINTS],
            "end_effector": data.site("end_effector").xpos,
            "qpos_objects": data.qpos[ROBOT_JOINTS:],
            "qvel_objects": data.qvel[ROBOT_JOINTS:],
        }

    def _set_state(self, state: np.ndarray) -> None:
        super()._set_state(state)
        self._desk.physics_copy.data.qpos[:] = self.physics.data.qpos  # For inverse kinematics.

    def _frame(self) -> np.ndarray:
        assert self.image_size
        desk = Image.fromarray(super()._frame()).crop(DESK)
        return np.asarray(desk.resize((self.image_size, self.image_size), Image.Resampling.LANCZOS))
