"""What the logs would do, and how far from that a policy may go."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mbrl.agents.stack_agent import projected_mlp
from mbrl.nn.distributions import Gaussian
from mbrl.nn.precision import autocast
from mbrl.nn.stacks import StackEncoder
from mbrl.nn.standardiser import Standardiser
from mbrl.runtime.optimizer import Optimizer
from mbrl.types import Metrics, Observation

LEAST_EXPLAINED, LEAST_VARIANCE = 0.02, 1e-6


class Clone(nn.Module):
    """A Gaussian over logged actions. It trains its `head`, and whatever `reads` for that."""

    variance: Tensor
    """Of the actions of steps that it has not learned from."""
    error: Tensor
    """How much of that is left, given its mean."""

    def __init__(
        self,
        name: str,
        head: nn.Module,
        *reads: nn.Module,
        learning_rate: float,
        decay_updates: int | None,
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        self.head, self.precision = head, precision
        self.register_buffer("error", torch.zeros(()))
        self.register_buffer("variance", torch.ones(()))
        weights = nn.ModuleList([head, *reads]).parameters()
        self.optimizer = Optimizer(
            name, weights, learning_rate, decay_updates=decay_updates, precision=precision
        )

    def forward(self, features: Tensor) -> Gaussian:
        with autocast(features.device, self.precision):
            return Gaussian.from_output(self.head(features))

    def read(self, inputs: Any) -> Tensor:
        """The features of a batch of logged steps."""
        return inputs

    def explained(self, least_variance: float = LEAST_VARIANCE) -> Tensor:
        """The share of the actions' variance that it predicts."""
        share = 1 - self.error / self.variance.clamp(min=least_variance)
        return share.clamp(min=LEAST_EXPLAINED)

    @torch.no_grad()
    def bounds(self, features: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        """The lowest and highest actions within `reach` deviations. [B, F] -> [B, A], [B, A]"""
        mean, std = self(features)
        return (mean - reach * std).clamp(-1, 1), (mean + reach * std).clamp(-1, 1)

    def update(self, inputs: Any, action: Tensor) -> Metrics:
        return self.optimizer.minimize(self.loss(inputs, action))

    def loss(self, inputs: Any, action: Tensor) -> Tensor:
        """The likelihood alone would neglect the states that are hard to fit, so each term is
        weighed by its variance (Seitzer et al., 2022)."""
        mean, std = self(self.read(inputs))
        surprise = ((action - mean) / std).square() / 2 + std.log()
        return (std.detach().square() * surprise).mean()

    @torch.no_grad()
    def calibrate(self, batches: Sequence[Any], action: Tensor) -> None:
        """`action` is that of all the batches, end to end."""
        means = torch.cat([self(self.read(inputs)).mean for inputs in batches])
        means, action = means - means.mean(0), action - action.mean(0)
        # By regression, or a clone that has overfitted would make skilled logs seem like noise.
        slope = (means * action).mean(0) / means.square().mean(0).clamp(min=LEAST_VARIANCE)
        self.error.copy_((action - slope.clamp(0, 1) * means).square().mean())
        self.variance.copy_(action.square().mean())


class Guard(Clone):
    """A clone that reads stacks of frames and the newest vectors, and sees no earlier action."""

    def __init__(
        self, encoder: StackEncoder, sizes: tuple[int, int, int], *, reach: float, **settings: Any
    ) -> None:
        """`sizes` are those of its projection, its layers' width, and their number."""
        shapes = encoder.shapes
        head = projected_mlp(encoder, 2 * shapes.action_size, *sizes)
        super().__init__("guard", head, encoder, **settings)
        self.encoder, self.reach = encoder, reach
        self.standardiser = Standardiser(shapes.vector_size) if shapes.vector_size else None

    def forward(self, features: Tensor) -> Gaussian:
        if self.standardiser:
            pixels, vectors = features.tensor_split([self.encoder.pixel_size], -1)
            features = torch.cat([pixels, self.standardiser(vectors)], -1)
        return super().forward(features)

    def read(self, inputs: Observation) -> Tensor:
        return self.encoder(self.encoder.views(inputs))

    def update(self, inputs: Observation, action: Tensor) -> Metrics:
        if self.standardiser:
            vectors = torch.cat([inputs[key] for key in self.encoder.shapes.vector_keys], -1)
            self.standardiser.track(vectors, torch.ones_like(action[:, 0], dtype=torch.bool))
        return super().update(inputs, action)

    def restrain(self, action: Tensor, features: Tensor) -> Tensor:
        """The better it predicts the logs, the less room it leaves."""
        return action.clamp(*self.bounds(features, self.reach * (1 / self.explained() - 1)))
