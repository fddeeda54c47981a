"""Reading an environment's shapes, and holding them against a dataset's."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from mbrl.errors import MbrlError
from mbrl.types import Shapes

Env: TypeAlias = gymnasium.Env[dict[str, np.ndarray], np.ndarray]
EnvFactory: TypeAlias = Callable[[], Env]


def shapes_of(env: gymnasium.Env[Any, Any]) -> Shapes:
    actions, observations = env.action_space, env.observation_space
    if not (isinstance(actions, Box) and np.all(actions.low == -1) and np.all(actions.high == 1)):
        raise MbrlError(f"The environment's actions must lie in [-1, 1]; they are {actions}.")
    if not isinstance(observations, Dict):
        raise MbrlError(f"The environment's observations must be a Dict; they are {observations}.")
    shapes = {key: tuple(space.shape or ()) for key, space in observations.items()}
    return Shapes(shapes, actions.shape[0])


def check_match(data: Shapes, env: Shapes) -> None:
    """Refuse an environment in which a policy learned from `data` could not act."""
    advice = "Choose the matching env, or env=none."
    if data.action_size != env.action_size:
        raise MbrlError(
            f"The data's actions have {data.action_size} dimensions, "
            f"but the environment's have {env.action_size}. {advice}"
        )
    for key, shape in data.observation.items():
        if shape != env.observation.get(key):
            raise MbrlError(
                f"The data's {key!r} has shape {shape}, "
                f"but the environment's is {env.observation.get(key, 'missing')}. {advice}"
            )
