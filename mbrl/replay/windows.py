"""Windows of consecutive rows, drawn from a dataset."""

import warnings
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mbrl.data.episodes import Episodes, RowView
from mbrl.runtime.device import has_room, upload
from mbrl.runtime.parallel import own_rows
from mbrl.types import Observation, Windows


class WindowSampler:
    """Draws an episode uniformly, then a window in it. A short episode is padded and masked.

    With `favour_ends`, any row may be drawn as the start, and the window is moved back to fit.
    Observations move to the device if they fit, unless they are to `stay_on_host`.
    """

    def __init__(
        self,
        data: Episodes,
        device: torch.device | str = "cpu",
        *,
        favour_ends: bool = False,
        stay_on_host: bool = False,
    ) -> None:
        self.stay_on_host = stay_on_host
        self.data = data
        self.device = torch.device(device)
        self.favour_ends = favour_ends
        self.starts = self._on_device(data.starts)
        self.lengths = self._on_device(data.lengths)
        self.action = self._on_device(data.action)
        self.reward = self._on_device(data.reward)
        self.is_terminal = self._on_device(data.is_terminal)

    def __repr__(self) -> str:
        return f"WindowSampler({self.data}, on {self.device})"

    def sample(self, batch_size: int, length: int) -> Windows:
        if self.host:
            return upload(self.host.sample(batch_size, length), self.device)
        rows, valid = map(own_rows, self.sample_rows(batch_size, length))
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
        observation = {}
        for key, (column, places) in self._columns.items():
            index = rows.flatten().to(column.device)
            values = column.index_select(0, index if places is None else places[index])
            observation[key] = values.unflatten(0, rows.shape).to(self.device)
        return observation

    @cached_property
    def arrivals(self) -> Tensor:
        """Every row but the episodes' first: one for each transition."""
        return self._on_device(np.flatnonzero(~self.data.is_first))

    @cached_property
    def host(self) -> WindowSampler | None:
        """If observations stay on the host, a sampler there, so that drawing waits for no GPU."""
        sizes = [len(column) * column[:1].nbytes for column in self.data.observation.values()]
        if self.device.type == "cpu" or (
            not self.stay_on_host and has_room(self.device, sum(sizes))
        ):
            return None
        return WindowSampler(self.data, favour_ends=self.favour_ends)

    @cached_property
    def _columns(self) -> dict[str, tuple[Tensor, Tensor | None]]:
        """Each column and, if the dataset is only part of it, where the dataset's rows are."""
        moves = self.device.type != "cpu" and not self.host
        columns: dict[str, tuple[Tensor, Tensor | None]] = {}
        for key, column in self.data.observation.items():
            if moves:
                columns[key] = _wrap(column[:]).to(self.device), None
            elif isinstance(column, RowView):
                columns[key] = _wrap(column.base), _wrap(column.rows)
            else:
                columns[key] = _wrap(column), None
        return columns

    def _on_device(self, column: np.ndarray) -> Tensor:
        return torch.from_numpy(column).to(self.device)


def _wrap(column: np.ndarray) -> Tensor:
    # A stored column is mapped read-only: Linux refuses a writable private map larger than memory.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(column)
