"""Transitions between a frozen world model's states: the dataset's, and imagined ones."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from mbrl.replay.ring import TransitionRing
from mbrl.replay.windows import WindowSampler
from mbrl.types import Transitions
from mbrl.world_models.base import WorldModel

FRAMES_PER_BATCH = 512


class LatentReplay:
    """Two rings. The real one holds the dataset exactly once, with its own, unpenalised rewards."""

    def __init__(self, windows: WindowSampler, model: WorldModel, imagined_capacity: int) -> None:
        self.windows = windows
        self.model = model
        sizes = (model.state_size, windows.data.shapes.action_size, windows.device)
        self.real = TransitionRing(windows.data.transitions, *sizes)
        self.imagined = TransitionRing(imagined_capacity, *sizes)

    @cached_property
    def embeddings(self) -> Tensor:
        """Of every row. Made on first use, by when the model must be frozen. [N, E]"""
        rows = torch.arange(len(self.windows.action), device=self.windows.device)
        with torch.no_grad():
            batches = rows.split(FRAMES_PER_BATCH)
            return torch.cat([self.model.embed(self.windows.observation(b)) for b in batches])

    @torch.no_grad()
    def encode(self, episodes: Sequence[int]) -> None:
        """Filter whole episodes into the real ring. In cyclic order, each replaces its old self."""
        data = self.windows
        length = int(data.data.lengths[list(episodes)].max())
        rows, valid = data.rows(torch.tensor(episodes, device=data.device), 0, length)
        states = self.model.observe(self.embeddings[rows], data.action[rows]).transpose(0, 1)
        valid = valid.T[:, 1:]
        arrivals = rows.T[:, 1:][valid]
        self.real.add(
            Transitions(
                states[:, :-1][valid],
                data.action[arrivals],
                self.model.scale_reward(data.reward[arrivals]),
                states[:, 1:][valid],
                data.is_terminal[arrivals].float(),
            )
        )

    @torch.no_grad()
    def start_states(self, batch_size: int, length: int) -> Tensor:
        """Filter fresh windows, and keep every state from which an episode could go on. [N, S]"""
        rows, valid = self.windows.sample_rows(batch_size, length)
        states = self.model.observe(self.embeddings[rows], self.windows.action[rows])
        return states[valid & ~self.windows.is_terminal[rows]]

    def sample(self, real: int, imagined: int) -> Transitions:
        """Real transitions first, then imagined ones."""
        halves = zip(self.real.sample(real), self.imagined.sample(imagined), strict=True)
        return Transitions(*map(torch.cat, halves))

    def state_dict(self) -> dict[str, Any]:
        return {"real": self.real.state_dict(), "imagined": self.imagined.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.real.load_state_dict(state["real"])
        self.imagined.load_state_dict(state["imagined"])
