"""The DeepMind Control Suite as a Gymnasium environment."""

import logging
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from mbrl.envs.dmc_variants import VARIANTS
from mbrl.envs.rendering import choose_backend, explain_rendering_failure
from mbrl.errors import MbrlError, choose
from mbrl.types import IMAGE, STATE, Count, Natural

Arrays = dict[str, np.ndarray]
LONG_DOMAINS = ("ball_in_cup", "point_mass", "humanoid_CMU")


class DMControl(gymnasium.Env[Any, np.ndarray]):
    """One task, with actions in [-1, 1] and rewards summed over the action repeat.

    An observation holds the task's state vectors and, given an `image_size`, an `image`. With
    `flat_state` it also holds `state`: those vectors end to end, as DrQ-v2 and ExORL log them.
    With `pixels_only` it holds the image alone. `task` may be one of `VARIANTS`.
    `info["physics"]` is the simulator's state. An instance that renders must be used and closed
    in the thread that made it, which owns its OpenGL context.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        domain: str,
        task: str,
        *,
        image_size: Count | None = None,
        action_repeat: Count = 2,
        camera: Natural = 0,
        flat_state: bool = False,
        pixels_only: bool = False,
    ) -> None:
        if pixels_only and image_size is None:
            raise MbrlError("env.pixels_only needs env.image_size.")
        self.flat_state, self.pixels_only = flat_state, pixels_only
        self.can_terminate = domain == "lqr"  # Every other task ends only at its time limit.
        self._env = _load_task(domain, task)
        self.physics = self._env.physics
        self.action_repeat = action_repeat
        bounds = self._env.action_spec()
        self._centre = (bounds.maximum + bounds.minimum) / 2
        self._radius = (bounds.maximum - bounds.minimum) / 2
        self.action_space = Box(-1, 1, bounds.shape, np.float32)
        spaces: dict[str, gymnasium.Space[Any]] = {
            key: Box(-np.inf, np.inf, (int(np.prod(spec.shape)),), np.float32)
            for key, spec in self._env.observation_spec().items()
        }
        if flat_state:
            size = sum(map(gymnasium.spaces.flatdim, spaces.values()))
            spaces[STATE] = Box(-np.inf, np.inf, (size,), np.float32)
        self._camera = None
        if image_size is not None:
            from mbrl.envs.dmc_camera import open_camera  # Only once the back end is chosen.

            self._camera = open_camera(self.physics, camera, image_size)
            self.render_mode = "rgb_array"
            spaces[IMAGE] = Box(0, 255, (image_size, image_size, 3), np.uint8)
        self.observation_space = Dict({IMAGE: spaces[IMAGE]} if pixels_only else spaces)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self._env.task.random.seed(self.np_random.integers(2**32))
        return self._observe(self._env.reset().observation), self._info()

    def step(self, action: np.ndarray) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        control = self._centre + self._radius * action
        reward = 0.0
        for _ in range(self.action_repeat):
            step = self._env.step(control)
            reward += float(step.reward)
            if step.last():
                break
        terminated = bool(step.last() and step.discount == 0)
        truncated = step.last() and not terminated
        return self._observe(step.observation), reward, terminated, truncated, self._info()

    def observe_state(self, physics: np.ndarray) -> Arrays:
        """Put the simulator in a recorded state, and return what the agent would see there."""
        if physics.shape != (expected := self.physics.get_state().shape):
            raise MbrlError(
                f"The data's 'physics' has shape {physics.shape}, but the environment's state has "
                f"{expected}. Choose the matching env, or env=none."
            )
        self.physics.set_state(physics)
        self.physics.forward()
        return self._observe(self._env.task.get_observation(self.physics))

    def render(self) -> Any:
        return None if self._camera is None else self._camera.render().copy()

    def close(self) -> None:
        self._camera = None
        self.physics.free()

    def _observe(self, state: Arrays) -> Arrays:
        if self.pixels_only:
            return {IMAGE: self.render()}
        observation = {key: np.ravel(value).astype(np.float32) for key, value in state.items()}
        if self.flat_state:
            observation[STATE] = np.concatenate(list(observation.values()))
        if self._camera is not None:
            observation[IMAGE] = self.render()
        return observation

    def _info(self) -> dict[str, Any]:
        return {"physics": self.physics.get_state()}


def _load_task(domain: str, task: str) -> Any:
    if find_spec("dm_control") is None:
        raise MbrlError("dm_control is missing. Run `pip install dm_control`, or use env=none.")
    choose_backend()
    with explain_rendering_failure():
        from dm_control import suite
    tasks = choose("dm_control domain", domain, suite.TASKS_BY_DOMAIN)
    variants = VARIANTS.get(domain, {})
    variant = choose(f"{domain} task", task, dict.fromkeys(tasks) | variants)
    logging.getLogger("absl").addFilter(_is_for_users)
    env = suite.load(domain, variant.task if variant else task)
    if variant:
        xml, assets = getattr(suite, domain).get_model_and_assets()
        env.physics.reload_from_xml_string(variant.applied_to(xml), assets)
    return env


def _is_for_users(record: logging.LogRecord) -> bool:
    """MuJoCo complains of an attribute in dm_control's own cheetah, on every load."""
    return "settotalmass" not in record.getMessage()


def split_task_name(name: str) -> tuple[str, str]:
    """`ball_in_cup_catch` -> the domain and the task, each of which may hold underscores."""
    domain = next((each for each in LONG_DOMAINS if name.startswith(f"{each}_")), None)
    domain = domain or name.partition("_")[0]
    return domain, name[len(domain) + 1 :]
