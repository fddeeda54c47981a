"""What the logs would do, and how far from that a policy may go."""

import torch
from torch import Tensor, nn

from mbrl.nn.distributions import Gaussian
from mbrl.nn.precision import autocast
from mbrl.runtime.optimizer import Optimizer
from mbrl.types import Metrics

UNIFORM_VARIANCE, LEAST_EXPLAINED = 1 / 3, 0.02


class Clone(nn.Module):
    """A Gaussian over logged actions, from `head`. It also trains the `encoder` that feeds that."""

    explained: Tensor
    """The share of the actions' variance that it predicts, on steps that it has not seen."""

    def __init__(
        self,
        name: str,
        head: nn.Module,
        encoder: nn.Module | None = None,
        *,
        learning_rate: float,
        decay_updates: int | None,
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        self.head, self.encoder = head, nn.Identity() if encoder is None else encoder
        self.precision = precision
        self.register_buffer("explained", torch.ones(()))
        self.optimizer = Optimizer(
            name, self.parameters(), learning_rate, decay_updates=decay_updates, precision=precision
        )

    def forward(self, features: Tensor) -> Gaussian:
        with autocast(features.device, self.precision):
            return Gaussian.from_output(self.head(features))

    @torch.no_grad()
    def bounds(self, features: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        """The lowest and highest actions within `reach` deviations. [B, F] -> [B, A], [B, A]"""
        mean, std = self(features)
        radius = reach * std
        return (mean - radius).clamp(-1, 1), (mean + radius).clamp(-1, 1)

    def update(self, inputs: object, action: Tensor) -> Metrics:
        return self.optimizer.minimize(self.loss(inputs, action))

    def loss(self, inputs: object, action: Tensor) -> Tensor:
        """The likelihood alone would neglect the states that are hard to fit, so each term is
        weighed by its variance (Seitzer et al., 2022)."""
        mean, std = self(self.encoder(inputs))
        surprise = ((action - mean) / std).square() / 2 + std.log()
        return (std.detach().square() * surprise).mean()

    @torch.no_grad()
    def calibrate(self, inputs: object, action: Tensor) -> None:
        error = (action - self(self.encoder(inputs)).mean).square().mean()
        # Small actions say where to stay, even if they cannot be predicted.
        variance = action.var(0, correction=0).mean().clamp(min=UNIFORM_VARIANCE)
        self.explained.copy_((1 - error / variance).clamp(min=LEAST_EXPLAINED))
