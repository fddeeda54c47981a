"""Several environments stepped together, for a method that learns while it acts."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from mbrl.collecting.recorder import as_episode, episode_seed
from mbrl.data.episodes import Episodes
from mbrl.envs.playing import Step
from mbrl.envs.spaces import EnvFactory
from mbrl.errors import MbrlError
from mbrl.runtime.workers import Team
from mbrl.types import ActionSpace


class Simulator:
    """One environment, answering with only what is worth sending between processes."""

    def __init__(self, make_env: EnvFactory) -> None:
        self.env = make_env()

    def start(self, beginning: tuple[int, list[Any]]) -> list[Step]:
        """Reset with a seed, and take the actions that had been taken before a stop."""
        seed, actions = beginning
        observation, info = self.env.reset(seed=seed)
        return [_step(observation, None, 0.0, False, info), *(self.step(a)[0] for a in actions)]

    def step(self, action: Any) -> tuple[Step, bool]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return _step(observation, action, float(reward), terminated, info), terminated or truncated

    def close(self) -> None:
        self.env.close()


def _step(seen: Any, action: Any, reward: float, terminal: bool, info: dict[str, Any]) -> Step:
    for key, value in {"reward": reward, **seen}.items():
        if np.asarray(value).dtype.kind == "f" and not np.isfinite(value).all():
            raise MbrlError(f"The environment gave a {key!r} that is not finite.")
    kept = {key: info[key] for key in info.keys() & {"physics"}}
    return Step(
        {key: np.array(value) for key, value in seen.items()}, action, reward, terminal, kept
    )


class Lockstep:
    """Each environment starts a new episode as soon as one ends. None opens until first used.

    A seeded environment has no state but its actions so far, so those are all that is saved.
    """

    def __init__(self, make_env: EnvFactory, space: ActionSpace, count: int, seed: int) -> None:
        self.make_env, self.space, self.seed = make_env, space, seed
        self._numbers = list(range(count))  # Of each environment's episode.
        self._actions: list[list[Any]] = [[] for _ in range(count)]

    def __len__(self) -> int:
        return len(self._numbers)

    def newest(self) -> list[Step]:
        return [steps[-1] for steps in self._episodes]

    def step(self, actions: np.ndarray) -> list[Episodes]:
        """Take one normalised action in each environment, and give the episodes that ended."""
        episodes, finished = self._episodes, []
        outcomes = self._team.call("step", dict(enumerate(map(self.space.restore, actions))))
        for index, (step, is_over) in enumerate(outcomes):
            episodes[index].append(step)
            self._actions[index].append(actions[index].tolist())
            if is_over:
                finished.append(as_episode(episodes[index], self.space, self._numbers[index]))
                self._numbers[index], self._actions[index] = max(self._numbers) + 1, []
                (episodes[index],) = self._start([index])
        return finished

    def close(self) -> None:
        self.__dict__.pop("_episodes", None)
        if team := self.__dict__.pop("_team", None):
            team.close()

    def state_dict(self) -> dict[str, Any]:
        return {"numbers": list(self._numbers), "actions": [list(each) for each in self._actions]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.close()
        self._numbers, self._actions = list(state["numbers"]), list(map(list, state["actions"]))

    @cached_property
    def _team(self) -> Team:
        return Team(partial(Simulator, self.make_env), len(self))

    @cached_property
    def _episodes(self) -> list[list[Step]]:
        return self._start(list(range(len(self))))

    def _start(self, indices: list[int]) -> list[list[Step]]:
        beginnings = {
            index: (
                episode_seed(self.seed, self._numbers[index]),
                [self.space.restore(np.array(each, np.float32)) for each in self._actions[index]],
            )
            for index in indices
        }
        return self._team.call("start", beginnings)
