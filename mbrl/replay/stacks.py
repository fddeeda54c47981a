"""Transitions between stacks of frames. They are made as they are drawn, from frames kept once."""

import torch
from torch import Tensor

from mbrl.replay.windows import WindowSampler
from mbrl.runtime.device import upload
from mbrl.types import IMAGE, Observation, Stretches


def sample_stretches(source: WindowSampler, count: int, frames: int, steps: int) -> Stretches:
    """Each starts at a uniform transition, and takes `steps` steps or what its episode has left."""
    if source.host:
        return upload(sample_stretches(source.host, count, frames, steps), source.device)
    transition = torch.randint(source.data.transitions, (count,), device=source.device)
    episode, step = _places(source, transition)
    rows, taken = source.rows(episode, step, steps + 1)
    return Stretches(
        _stacks(source, episode, rows[0], frames),
        source.action[rows[1]],
        source.reward[rows[1:]] * taken[1:],
        taken[1:].sum(0),
        _stacks(source, episode, rows[-1], frames),
        source.is_terminal[rows[-1]].float(),
    )


def stacks_before(source: WindowSampler, transition: Tensor, frames: int) -> Observation:
    """What was seen as each of these transitions began. They count through the whole dataset."""
    episode, step = _places(source, transition)
    return _stacks(source, episode, source.starts[episode] + step, frames)


def _places(source: WindowSampler, transition: Tensor) -> tuple[Tensor, Tensor]:
    """Each one's episode, and its step in that."""
    transitions_before = source.starts - torch.arange(len(source.starts), device=source.device)
    episode = torch.searchsorted(transitions_before, transition, right=True) - 1
    return episode, transition - transitions_before[episode]


def _stacks(source: WindowSampler, episode: Tensor, row: Tensor, frames: int) -> Observation:
    """An episode's first frame stands for those before it."""
    recent = row[:, None] + torch.arange(1 - frames, 1, device=source.device)
    seen = source.observation(recent.maximum(source.starts[episode, None]))
    return {key: value if key == IMAGE else value[:, -1] for key, value in seen.items()}
