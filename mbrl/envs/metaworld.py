"""Meta-World (Yu et al., 2019), and the door and drawer as LOMPO set them up."""

import shlex
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from mbrl.envs.adapter import SUCCESS, Arrays, Outcome
from mbrl.envs.installing import (
    IS_CHECKOUT,
    ROOT,
    bare_command,
    extra_command,
    import_mujoco,
    import_suite,
)
from mbrl.envs.mujoco_adapter import MujocoAdapter, physics_of
from mbrl.envs.rendering import Look, View
from mbrl.errors import choose
from mbrl.types import STATE, Count

INSTALL = (
    f"{shlex.join(['python3', str(ROOT / 'scripts' / 'prepare.py'), '--metaworld'])}\n"
    "It needs an older MuJoCo, so this makes a second environment, .venv-metaworld. "
    "`scripts/train --metaworld ARGS` trains there."
    if IS_CHECKOUT
    else f"{extra_command('metaworld')} && {bare_command('dm_control==1.0.50')}\n"
    "It needs an older MuJoCo, so do that in a new environment."
)


class SetUp(NamedTuple):
    """A task whose object is always in one `place`, seen from nearby, and paid by success alone."""

    task: str
    place: tuple[float, float, float]
    view: View


SET_UPS = {
    "lompo_door": SetUp("door_open", (0, 1, 0.1525), View((0.075, 0.75, 0.15), 1.05, 115, -12.5)),
    "lompo_drawer": SetUp("drawer_open", (-0.1, 0.9, 0), View((-0.15, 0.7, 0.1), 0.75, 15, -22.5)),
}


class MetaWorld(MujocoAdapter):
    """`task` is one of the 50, as in `button_press`, or of `SET_UPS`.

    Each episode places the object and the goal afresh, and `state` shows the goal. By default it
    has 500 steps at repeat 1, and a set-up's has 100 at repeat 2.
    """

    def __init__(
        self,
        task: str,
        *,
        camera: str | None = None,
        look: Look = "plain",
        action_repeat: Count | None = None,
        max_steps: Count | None = None,
        image_size: Count | None = None,
        pixels_only: bool = False,
    ) -> None:
        classes = import_suite("Meta-World", "metaworld.env_dict", INSTALL).ALL_V3_ENVIRONMENTS
        names = {name.removesuffix("-v3").replace("-", "_"): name for name in classes}
        names |= {name: names[each.task] for name, each in SET_UPS.items()}
        self._name, self._set_up = choose("Meta-World task", task, names), SET_UPS.get(task)
        # Its public classes hold 50 fixed placements, or seed NumPy's global generator.
        self._env = env = classes[self._name]()
        env._set_task_called, env._partially_observable, env.seeded_rand_vec = True, False, True
        env.max_path_length = np.inf
        del env.sawyer_observation_space  # Cached while the goal was hidden, and used to clip it.
        import_mujoco()
        self.physics = physics_of(env.data)
        self._begin(0)
        view = camera or (self._set_up.view if self._set_up else "corner")
        self._open_camera(view, image_size, look)
        own_steps, own_repeat = (100, 2) if self._set_up else (500, 1)
        super().__init__(
            Box(-1, 1, (4,), np.float32),
            image_size=image_size,
            pixels_only=pixels_only,
            max_steps=max_steps or own_steps,
            action_repeat=action_repeat or own_repeat,
        )

    def expert(self) -> Callable[[Arrays], np.ndarray]:
        """Meta-World's scripted policy."""
        policies = import_suite("Meta-World", "metaworld.policies", INSTALL).ENV_POLICY_MAP
        return partial(_scripted_action, policies[self._name]())

    def _begin(self, seed: int) -> None:
        env = self._env
        env.seed(seed)
        if self._set_up:
            env._last_rand_vec = np.array(self._set_up.place)
        else:
            # A reset places things twice and reads positions between, so it needs one fixed draw.
            env._freeze_rand_vec = False
            env.reset_model()
            env._freeze_rand_vec = True
        self._state, _ = env.reset()

    def _advance(self, action: np.ndarray) -> Outcome:
        self._state, reward, _, _, info = self._env.step(action)
        info = {key: float(value) for key, value in info.items()}
        return Outcome(info[SUCCESS] if self._set_up else reward, info=info)

    def _vectors(self) -> Arrays:
        return {STATE: self._state}

    def _frame(self) -> np.ndarray:
        # The corner cameras hang upside down.
        frame = super()._frame()
        return frame[::-1] if self._camera.scene.camera[0].up[2] < 0 else frame


def _scripted_action(policy: Any, observation: Arrays) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # It warns of each action that needs clipping.
        return policy.get_action(observation[STATE].astype(float)).clip(-1, 1)
