"""Distributions as plain tensors: no validation, so no host synchronisation."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

HALF_LOG_TAU = 0.5 * math.log(math.tau)
MIN_STD = 0.1


class Gaussian(NamedTuple):
    """Diagonal over the last axis."""

    mean: Tensor
    std: Tensor

    @classmethod
    def from_output(cls, output: Tensor) -> Self:
        """[..., 2Z] -> means, and softplus standard deviations above a floor."""
        mean, raw_std = output.chunk(2, -1)
        return cls(mean, F.softplus(raw_std) + MIN_STD)

    def sample(self, noise: Tensor | None = None) -> Tensor:
        noise = torch.randn_like(self.mean) if noise is None else noise
        return torch.addcmul(self.mean, self.std, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        z = (value - self.mean) / self.std
        return -(0.5 * z.square() + self.std.log() + HALF_LOG_TAU).sum(-1)

    def kl(self, other: "Gaussian") -> Tensor:
        """KL(self ‖ other), summed over the last axis."""
        ratio = self.std / other.std
        shift = (self.mean - other.mean) / other.std
        return (0.5 * (ratio.square() + shift.square() - 1) - ratio.log()).sum(-1)

    def detach(self) -> "Gaussian":
        return Gaussian(self.mean.detach(), self.std.detach())


def sample_squashed(gaussian: Gaussian) -> tuple[Tensor, Tensor]:
    """tanh of a sample, and its log-density, which stays finite where tanh saturates."""
    raw = gaussian.sample()
    log_slope = 2 * (math.log(2) - raw - F.softplus(-2 * raw))
    return raw.tanh(), gaussian.log_prob(raw) - log_slope.sum(-1)
