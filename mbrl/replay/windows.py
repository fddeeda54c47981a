"""Windows of consecutive rows, drawn from a dataset."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mbrl.data.episodes import Episodes
from mbrl.runtime.device import has_room
from mbrl.types import Observation, Windows


class WindowSampler:
    """Draws an episode uniformly, then a window in it. A short episode is padded and masked.

    With `favour_ends`, any row may be drawn as the start, and the window is moved back to fit.
    """

    def __init__(
        self, data: Episodes, device: torch.device | str = "cpu", *, favour_ends: bool = False
    ) -> None:
        self.data = data
        self.device = torch.device(device)
        self.favour_ends = favour_ends
        self.starts = self._on_device(data.starts)
        self.lengths = self._on_device(data.lengths)
        self.action = self._on_device(data.action)
        self.reward = self._on_device(data.reward)
        self.is_terminal = self._on_device(data.is_terminal)

    def sample(self, batch_size: int, length: int) -> Windows:
        rows, valid = self.sample_rows(batch_size, length)
        return Windows(
            self.observation(rows),
            self.action[rows],
            self.reward[rows],
            self.is_terminal[rows],
            valid,
        )

    def sample_rows(self, batch_size: int, length: int) -> tuple[Tensor, Tensor]:
        """Row numbers and their validity, both [T, B]."""
        episode = torch.randint(len(self.data), (batch_size,), device=self.device)
        last_start = (self.lengths[episode] - length).clamp(min=0)
        choices = self.lengths[episode] if self.favour_ends else last_start + 1
        start = (torch.randint_like(episode, 2**62) % choices).minimum(last_start)
        return self.rows(episode, start, length)

    def rows(self, episode: Tensor, start: Tensor | int, length: int) -> tuple[Tensor, Tensor]:
        """`length` row numbers from `start` in each episode. Padding repeats the last row."""
        offsets = start + torch.arange(length, device=self.device)[:, None]
        last = self.lengths[episode] - 1
        return self.starts[episode] + offsets.minimum(last), offsets <= last

    def observation(self, rows: Tensor) -> Observation:
        return {
            key: column.index_select(0, rows.flatten().to(column.device))
            .unflatten(0, rows.shape)
            .to(self.device)
            for key, column in self._observation.items()
        }

    @cached_property
    def _observation(self) -> Observation:
        columns = self.data.observation
        fits = has_room(self.device, sum(column.nbytes for column in columns.values()))
        home = self.device if fits else "cpu"
        return {key: torch.from_numpy(column).to(home) for key, column in columns.items()}

    def _on_device(self, column: np.ndarray) -> Tensor:
        return torch.from_numpy(column).to(self.device)
