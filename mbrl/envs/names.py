"""An environment from the one word that a command gives."""

import re
from functools import partial
from inspect import signature
from typing import Any

from mbrl.envs.dmc import DMControl, split_task_name
from mbrl.envs.gym import GymEnv
from mbrl.envs.spaces import EnvFactory
from mbrl.errors import choose


def is_dm_control(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+_\w+", name))


def env_factory(name: str, **settings: Any) -> EnvFactory:
    """`walker_walk` is dm_control's. Anything else is a Gymnasium id or `package.module:Class`."""
    if is_dm_control(name):
        for key in settings:
            choose(
                "dm_control setting", key, dict(list(signature(DMControl).parameters.items())[2:])
            )
        return partial(DMControl, *split_task_name(name), **settings)
    keys = settings.keys() & {"image_size", "action_repeat", "max_steps"}
    own = {key: settings.pop(key) for key in keys}
    return partial(GymEnv, name, options=settings, **own)
