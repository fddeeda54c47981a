"""The one optimiser: fused Adam with clipping and a schedule, all on the device."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from mbrl.types import Metrics


class Optimizer(nn.Module):
    """Steps `parameters` down a loss. As a module, it is saved with the part that owns it.

    The rate rises linearly over `warmup_updates`, and follows a half cosine to zero over
    `decay_updates`. Both are off by default.
    """

    updates: Tensor

    def __init__(
        self,
        name: str,
        parameters: Iterable[nn.Parameter],
        learning_rate: float,
        *,
        epsilon: float = 1e-8,
        clip_norm: float | None = None,
        warmup_updates: int = 0,
        decay_updates: int | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self.weights = list(parameters)
        self.learning_rate = learning_rate
        self.clip_norm = clip_norm
        self.warmup_updates = warmup_updates
        self.decay_updates = decay_updates
        self.adam = torch.optim.Adam(self.weights, learning_rate, eps=epsilon, fused=True)
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))

    def minimize(self, loss: Tensor) -> Metrics:
        """One step. Only this optimiser's weights receive gradients."""
        loss.backward(inputs=self.weights)
        norm = nn.utils.get_total_norm([w.grad for w in self.weights if w.grad is not None])
        if self.clip_norm is not None:
            nn.utils.clip_grads_with_norm_(self.weights, self.clip_norm, norm)
        if self.warmup_updates or self.decay_updates:
            self.adam.param_groups[0]["lr"] = self.scheduled_rate()
        self.adam.step()
        self.adam.zero_grad()
        self.updates += 1
        return {f"{self.name}_loss": loss.detach(), f"{self.name}_grad_norm": norm}

    def scheduled_rate(self) -> Tensor:
        rate = self.learning_rate * ((self.updates + 1) / max(self.warmup_updates, 1)).clamp(max=1)
        if self.decay_updates:
            progress = (self.updates / self.decay_updates).clamp(max=1)
            rate = rate * (1 + torch.cos(math.pi * progress)) / 2
        return rate

    def weight_norm(self) -> Tensor:
        return nn.utils.get_total_norm([weight.detach() for weight in self.weights])

    def get_extra_state(self) -> dict[int, Any]:
        return self.adam.state_dict()["state"]

    def set_extra_state(self, state: dict[int, Any]) -> None:
        # Only the moments are restored: the settings are this run's own.
        self.adam.load_state_dict({**self.adam.state_dict(), "state": state})
