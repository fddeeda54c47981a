"""Averaging metrics, and noticing the first that is not finite."""

import math
from collections.abc import Mapping
from typing import Any

import torch

from mbrl.errors import NonFiniteError
from mbrl.types import Metrics


class Monitor:
    """Metrics stay on their device until `settle`, so that updates need not wait for the host."""

    def __init__(self) -> None:
        self.pending: list[tuple[int, Metrics]] = []
        self._totals: dict[str, tuple[float, int]] = {}

    def add(self, update: int, metrics: Metrics) -> None:
        self.pending.append((update, metrics))

    def settle(self) -> None:
        entries = [(update, *item) for update, metrics in self.pending for item in metrics.items()]
        self.pending = []
        values = torch.stack([tensor for _, _, tensor in entries]).tolist() if entries else []
        for (update, name, _), value in zip(entries, values, strict=True):
            if not math.isfinite(value):
                raise NonFiniteError(f"{name} is {value} at update {update:,}")
            total, count = self._totals.get(name, (0.0, 0))
            self._totals[name] = (total + value, count + 1)

    def take_means(self) -> dict[str, float]:
        """Of what has settled since the last call."""
        totals, self._totals = self._totals, {}
        return {name: total / count for name, (total, count) in totals.items()}

    def state_dict(self) -> dict[str, Any]:
        return dict(self._totals)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._totals = dict(state)
