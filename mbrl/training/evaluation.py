"""Scoring a policy in a simulator. Nothing here reaches learning or selection."""

from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mbrl.agents.policy import Policy
from mbrl.envs.playing import play
from mbrl.envs.spaces import EnvFactory
from mbrl.runtime.randomness import derive_seed, seeded
from mbrl.types import IMAGE, Natural
from mbrl.visuals.video import side_by_side

FILMED_EPISODES = 4


class Score(NamedTuple):
    returns: list[float]
    video: np.ndarray | None

    def summary(self) -> dict[str, float]:
        return {
            "return_mean": float(np.mean(self.returns)),
            "return_std": float(np.std(self.returns)),
        }


@dataclass(frozen=True)
class Evaluation:
    """`episodes` at the end, and `periodic_episodes` after each `every` updates. 0 means none."""

    make_env: EnvFactory
    episodes: Natural = 10
    every: Natural = 5000
    periodic_episodes: Natural = 2


def evaluate(policy: Policy, make_env: EnvFactory, episodes: int, seed: int) -> Score:
    """Raw returns. Each episode has its own seed, and training's random stream is left alone."""
    returns, videos = [], []
    with closing(make_env()) as env:
        for episode in range(episodes):
            with seeded(episode_seed := derive_seed(seed, episode), policy.device):
                steps = list(play(env, policy, episode_seed))
            returns.append(sum(step.reward for step in steps))
            if IMAGE in steps[0].observation and episode < FILMED_EPISODES:
                videos.append(np.stack([step.observation[IMAGE] for step in steps]))
    return Score(returns, side_by_side(videos) if videos else None)
