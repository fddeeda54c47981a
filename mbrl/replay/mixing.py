"""Trajectories drawn task by task, with early tries taken from other tasks' collectors.

Each collector keeps to its own part of the world. Unmixed, its logs give the task away by where it
goes, and a belief learns to read that instead of rewards and dynamics.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mbrl.data.trajectories import Logged, tries_of
from mbrl.envs.families.base import SAME_TASK, Family
from mbrl.errors import MbrlError
from mbrl.runtime.randomness import numpy_generator

type Mixer = Callable[[Logged, np.ndarray, Generator], None]
"""Changes a copy of some trajectories in place, given the numbers of their tasks."""


class TaskSampler:
    """`tasks` holds the distinct ones. With `most`, only each one's first trajectories count."""

    def __init__(self, data: Logged, most: int | None = None) -> None:
        self.data = data
        self.tasks, numbers, counts = np.unique(
            data.task, axis=0, return_inverse=True, return_counts=True
        )
        self._order = np.argsort(numbers.ravel(), kind="stable")
        self._starts, self._counts = counts.cumsum() - counts, counts.clip(0, most)

    def sample(
        self, count: int, mixer: Mixer | None = None, tasks: int | None = None, share: float = 1
    ) -> tuple[Logged, np.ndarray]:
        """Trajectories and their tasks' numbers. A `share` of them is mixed.

        With `tasks`, only that many tasks are drawn, and they take turns.
        """
        random = numpy_generator()
        numbers = np.resize(random.integers(len(self.tasks), size=tasks or count), count)
        batch, mixed = self.data.take(self.draw(numbers, random)), round(share * count)
        if mixer and mixed:
            mixer(batch.take(slice(mixed)), numbers[:mixed], random)
        return batch, numbers

    def draw(self, numbers: np.ndarray, random: Generator) -> np.ndarray:
        """The row of a random trajectory of each of these tasks."""
        return self._order[self._starts[numbers] + random.integers(self._counts[numbers])]


def reward_relabelling(sampler: TaskSampler, family: Family) -> Mixer:
    """Each try in a trajectory's first half comes from another task, and is paid by this one."""
    if (count := len(sampler.tasks)) < 2:
        raise MbrlError("Reward relabelling needs two or more tasks. Set method.mixing=none.")

    def mix(batch: Logged, numbers: np.ndarray, random: Generator) -> None:
        for steps in _early_tries(batch):
            others = (numbers + random.integers(1, count, len(numbers))) % count
            _transplant(batch, sampler.data, sampler.draw(others, random), steps)
            relabel(batch, family, steps)

    return mix


def policy_replaying(sampler: TaskSampler, replayed: TaskSampler) -> Mixer:
    """Each try in a trajectory's first half is one that another task's policy made in this one."""
    gaps = np.abs(sampler.tasks[:, None] - replayed.tasks).max(2)
    if (missing := gaps.min(1) > SAME_TASK).any():
        raise MbrlError(f"method.replayed has nothing for the task {sampler.tasks[missing][0]}.")
    places = gaps.argmin(1)

    def mix(batch: Logged, numbers: np.ndarray, random: Generator) -> None:
        for steps in _early_tries(batch):
            _transplant(batch, replayed.data, replayed.draw(places[numbers], random), steps)

    return mix


def relabel(data: Logged, family: Family, steps: slice = slice(None)) -> None:
    """Pay these steps as each trajectory's own task would."""
    shape = data.reward[:, steps].shape
    state, action, reached = (
        column[:, steps].reshape(-1, column.shape[2])
        for column in (data.state, data.action, data.reached)
    )
    task = data.task.repeat(shape[1], 0)
    data.reward[:, steps] = family.reward(task, state, action, reached).reshape(shape)
    data.ends_value[:, steps] = family.ends_value(task, reached).reshape(shape)


def _early_tries(data: Logged) -> list[slice]:
    horizon, tries = tries_of(data)
    return [slice(each * horizon, (each + 1) * horizon) for each in range(tries // 2)]


def _transplant(batch: Logged, donors: Logged, rows: np.ndarray, steps: slice) -> None:
    for own, donated in zip(batch[1:], donors[1:], strict=True):
        own[:, steps] = donated[rows, steps]
