"""Who acts while episodes are recorded."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mbrl.envs.playing import Player
from mbrl.errors import MbrlError
from mbrl.types import ActionSpace


class Scripted:
    """A function from an observation to an action."""

    def __init__(self, function: Callable[[Mapping[str, np.ndarray]], Any]) -> None:
        self.function = function

    def reset(self) -> None: ...

    def act(self, observation: Mapping[str, np.ndarray], reward: float) -> Any:
        return self.function(observation)


class Behaviour:
    """A player held to the environment's bounds, with noise. With no player, uniform actions.

    `noise` is a standard deviation on the scale of [-1, 1], or the chance of a uniform choice.
    """

    def __init__(self, player: Player | None, space: ActionSpace, noise: float, seed: int) -> None:
        self.player, self.space, self.noise = player, space, noise
        self.random = np.random.default_rng([seed, 1])  # The environment's stream is `seed`.

    def reset(self) -> None:
        if self.player is not None:
            self.player.reset()

    def act(self, observation: Mapping[str, np.ndarray], reward: float) -> Any:
        space = self.space
        if self.player is None:
            return space.restore(self.random.uniform(-1, 1, space.size).astype(np.float32))
        given = self.player.act(observation, reward)
        action = np.array(given, np.float32).ravel()
        if space.discrete and action.size == 1 and action[0] in range(space.size):
            is_uniform = self.random.random() < self.noise
            return int(self.random.integers(space.size) if is_uniform else action[0])
        if space.discrete or action.size != space.size or not np.isfinite(action).all():
            raise MbrlError(f"The policy gave {given!r}, but the environment takes {space}.")
        noise = self.noise * self.random.standard_normal(space.size, np.float32)
        return space.restore((space.normalise(action) + noise).clip(-1, 1))
