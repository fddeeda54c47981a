"""Playing every try at many tasks at once."""

from collections.abc import Callable

import numpy as np
import torch

from mbrl.agents.policy import Policy
from mbrl.data.trajectories import Logged, Trajectories
from mbrl.envs.families.base import Family, Trial
from mbrl.runtime.randomness import numpy_generator
from mbrl.types import Row

type Chooser = Callable[[Trial], np.ndarray]
"""An action for each task. It is called once a step, and may remember the earlier ones."""


@torch.no_grad()
def play(family: Family, task: np.ndarray, choose: Chooser, *, collecting: bool = False) -> Logged:
    trial, steps = Trial(family, task, numpy_generator(), collecting=collecting), []
    while not trial.is_over:
        state = trial.state
        trial.step(choose(trial))
        ends_value = family.ends_value(task, trial.arrival[:, :-1])
        steps.append((state, trial.action, trial.reward, trial.arrival, ends_value))
    state, action, reward, arrival, ends_value = (np.stack(x, 1) for x in zip(*steps, strict=True))
    return Trajectories(task, state, action, reward, arrival, ends_value, np.zeros_like(ends_value))


def uniformly(trial: Trial) -> np.ndarray:
    count, space = len(trial.task), trial.family.actions
    if space.discrete:
        return space.normalise(trial.random.integers(space.size, size=count))
    return trial.random.uniform(-1, 1, (count, space.size))


def following(policy: Policy) -> Chooser:
    state = None

    def choose(trial: Trial) -> np.ndarray:
        nonlocal state
        is_first = np.full(len(trial.task), trial.steps == 0)
        action, reward, is_first_row, *seen = (
            torch.from_numpy(array).to(policy.device)
            for array in (trial.action, trial.reward, is_first, *trial.observation.values())
        )
        row = Row(dict(zip(trial.observation, seen, strict=True)), action, reward, is_first_row)
        action, state = policy.step(
            policy.filter.initial(len(action)) if state is None else state, row
        )
        return action.cpu().numpy()

    return choose


def succeeds(family: Family, data: Logged) -> np.ndarray:
    """Whether each trajectory touches its goal. [M]"""
    steps = data.reached.swapaxes(0, 1)
    return np.any([family.at_goal(data.task, reached) for reached in steps], 0)
