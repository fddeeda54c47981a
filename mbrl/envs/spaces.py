"""Reading an environment's shapes, and holding them against a dataset's."""

from collections.abc import Callable, Collection
from functools import partial
from inspect import signature
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from mbrl.errors import MbrlError
from mbrl.types import IMAGE, STATE, ActionSpace, Shapes

type Env = gymnasium.Env[dict[str, np.ndarray], Any]
type EnvFactory = Callable[..., Env]


def shapes_of(env: gymnasium.Env[Any, Any]) -> Shapes:
    actions, observations = actions_of(env), env.observation_space
    if not isinstance(observations, Dict):
        raise MbrlError(
            f"The environment's observations must be a Dict; they are {observations}. "
            "env=gym adapts any Gymnasium environment."
        )
    shapes = {key: tuple(space.shape or ()) for key, space in observations.items()}
    can_terminate = getattr(env.unwrapped, "can_terminate", True)
    return Shapes(shapes, actions.size, can_terminate, actions.discrete, actions.bounds)


def actions_of(env: gymnasium.Env[Any, Any]) -> ActionSpace:
    space = env.action_space
    if isinstance(space, Discrete) and space.start == 0:
        return ActionSpace(int(space.n), discrete=True)
    if isinstance(space, Box) and len(space.shape) == 1 and space.is_bounded():
        return ActionSpace.between(space.low, space.high)
    raise MbrlError(
        f"The environment's actions are {space}, not a bounded vector or choices counted from 0."
    )


def offering(make_env: EnvFactory, data: Shapes) -> EnvFactory:
    """Ask an environment for the data's observations, where its own settings leave that open."""
    wanted: dict[str, Any] = {}
    if IMAGE in data.observation:
        wanted["image_size"] = data.observation[IMAGE][0]
    if STATE in data.observation:
        wanted["flat_state"] = True
    call = partial(make_env)
    accepted = wanted.keys() & signature(call).parameters.keys()
    return partial(call, **{key: wanted[key] for key in accepted if not call.keywords.get(key)})


def describe(make_env: EnvFactory, without: Collection[str] = ()) -> tuple[str, dict[str, Any]]:
    """Its name and every setting, given or not: a key for what is made with it."""
    call = partial(make_env)
    settings = signature(call.func).bind_partial(*call.args, **call.keywords)
    settings.apply_defaults()
    kept = {key: value for key, value in settings.arguments.items() if key not in without}
    return call.func.__qualname__, kept


def looks_vary(make_env: EnvFactory) -> bool:
    """Whether each reset draws a new look, as it does where a `fixed_seed` is left unset."""
    seed = signature(make_env).parameters.get("fixed_seed")
    return seed is not None and seed.default is None


def check_match(data: Shapes, env: Shapes) -> None:
    """Refuse an environment in which a policy learned from `data` could not act."""
    advice = "Choose the matching env, or env=none."
    if data.action_size != env.action_size and not (data.discrete or env.discrete):
        raise MbrlError(
            f"The data's actions have {data.action_size} dimensions, "
            f"but the environment's have {env.action_size}. {advice}"
        )
    if data.actions != env.actions:
        raise MbrlError(
            f"The data has {data.actions}, but the environment takes {env.actions}. {advice}"
        )
    for key, shape in data.observation.items():
        if shape != env.observation.get(key):
            raise MbrlError(
                f"The data's {key!r} has shape {shape}, "
                f"but the environment's is {env.observation.get(key, 'missing')}. {advice}"
            )
