"""Episodes in which every value tells its own row, so that any off-by-one shows."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from mbrl.data.episodes import Episodes


def counting_arrays(rows, *, first=0, terminal=False, side=64, channels=3, actions=2):
    """Row t shows n = first + t. The action that led to it is n / 1000, and the reward n / 10."""
    count = np.arange(first, first + rows, dtype=np.float32)
    arrived = np.arange(rows) > 0
    frame = np.ones((side, side, channels), np.uint8)
    return {
        "image": (count % 256).astype(np.uint8)[:, None, None, None] * frame,
        "count": count[:, None],
        "action": (count * arrived / 1000)[:, None].repeat(actions, 1),
        "reward": count * arrived / 10,
        "is_terminal": (np.arange(rows) == rows - 1) & terminal,
    }


def _each_episode(lengths, terminal, **options):
    for index, rows in enumerate(lengths):
        first = sum(lengths[:index])
        yield counting_arrays(rows, first=first, terminal=index in terminal, **options)


def counting_episodes(lengths, terminal=(), keys=("image", "count"), **options):
    return Episodes.join(
        [
            Episodes(
                {key: arrays[key] for key in keys},
                arrays["action"],
                arrays["reward"],
                np.arange(len(arrays["reward"])) == 0,
                arrays["is_terminal"],
            )
            for arrays in _each_episode(lengths, terminal, **options)
        ]
    )


def write_episodes(folder, lengths, terminal=(), **options):
    folder.mkdir(parents=True, exist_ok=True)
    for index, arrays in enumerate(_each_episode(lengths, terminal, **options)):
        np.savez_compressed(folder / f"{index:03d}.npz", **arrays)
    return folder


class CountingEnv(gymnasium.Env):
    """The observation is the step number, and so is the reward for arriving there."""

    action_space = Box(-1, 1, (2,), np.float32)
    observation_space = Dict({"count": Box(0, np.inf, (1,), np.float32)})

    def __init__(self, steps=4, terminates=False):
        self.steps, self.terminates = steps, terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self._observe(), {"physics": np.zeros(1)}

    def step(self, action):
        self.count += 1
        over = self.count == self.steps
        flags = (over and self.terminates, over and not self.terminates)
        return self._observe(), float(self.count), *flags, {"physics": np.array([self.count])}

    def _observe(self):
        return {"count": np.array([self.count], np.float32)}
