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
    return stretches_at(source, transition, frames, steps)


def stretches_at(source: WindowSampler, transition: Tensor, frames: int, steps: int) -> Stretches:
    """From the transitions of these numbers, counted through the whole dataset."""
    device = source.device
    transitions_before = source.starts - torch.arange(len(source.starts), device=device)
    episode = torch.searchsorted(transitions_before, transition, right=True) - 1
    rows, taken = source.rows(episode, transition - transitions_before[episode], steps + 1)

    def stacked(row: Tensor) -> Observation:
        """An episode's first frame stands for those before it."""
        recent = row[:, None] + torch.arange(1 - frames, 1, device=device)
        seen = source.observation(recent.maximum(source.starts[episode, None]))
        return {key: value if key == IMAGE else value[:, -1] for key, value in seen.items()}

    return Stretches(
        stacked(rows[0]),
        source.action[rows[1]],
        source.reward[rows[1:]] * taken[1:],
        taken[1:].sum(0),
        stacked(rows[-1]),
        source.is_terminal[rows[-1]].float(),
    )
