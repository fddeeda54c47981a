"""Transitions between a frozen world model's states: the dataset's, and imagined ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from mbrl.replay.encoded import EncodedData
from mbrl.replay.ring import TransitionRing
from mbrl.replay.windows import WindowSampler
from mbrl.types import Transitions
from mbrl.world_models.base import WorldModel


class LatentReplay(EncodedData):
    """Two rings. The real one holds the dataset exactly once, with its own, unpenalised rewards."""

    def __init__(self, windows: WindowSampler, model: WorldModel, imagined_capacity: int) -> None:
        super().__init__(windows, model)
        sizes = (model.state_size, windows.data.shapes.action_size, windows.device)
        self.real = TransitionRing(windows.data.transitions, *sizes)
        self.imagined = TransitionRing(imagined_capacity, *sizes)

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

    def start_states(self, batch_size: int, length: int) -> Tensor:
        """Filter fresh windows, and keep every state from which an episode could go on. [N, S]"""
        starts = self.sample_starts(batch_size, length)
        return starts.state[starts.valid & ~starts.is_terminal]

    def sample(self, real: int, imagined: int) -> Transitions:
        """Real transitions first, then imagined ones."""
        halves = zip(self.real.sample(real), self.imagined.sample(imagined), strict=True)
        return Transitions(*map(torch.cat, halves))

    def state_dict(self) -> dict[str, Any]:
        return {"real": self.real.state_dict(), "imagined": self.imagined.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.real.load_state_dict(state["real"])
        self.imagined.load_state_dict(state["imagined"])
