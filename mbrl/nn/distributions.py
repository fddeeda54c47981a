"""Distributions as plain tensors: no validation, so no host synchronisation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional as F

HALF_LOG_TAU = 0.5 * math.log(math.tau)
MIN_STD = 0.1
EDGE = 1 - 1e-6


class Latent(Protocol):
    """A distribution over vectors [..., Z]. Densities and divergences are of the whole vector."""

    @property
    def mean(self) -> Tensor: ...

    @property
    def variance(self) -> Tensor: ...

    def sample(self, noise: Tensor | None = None) -> Tensor: ...

    def log_prob(self, value: Tensor) -> Tensor: ...

    def kl(self, other: Any) -> Tensor: ...

    def detach(self) -> Latent: ...


def softplus_std(raw: Tensor) -> Tensor:
    return F.softplus(raw) + MIN_STD


def sigmoid_std(raw: Tensor) -> Tensor:
    return 2 * (raw / 2).sigmoid() + MIN_STD


def clamp_inside(value: Tensor) -> Tensor:
    """To just inside [-1, 1]. The gradient passes straight through."""
    return value.detach().clamp(-EDGE, EDGE) + (value - value.detach())


def one_hot_best(values: Tensor) -> Tensor:
    """Of the largest along the last axis."""
    return torch.zeros_like(values).scatter_(-1, values.argmax(-1, keepdim=True), 1)


class Gaussian(NamedTuple):
    """Diagonal over the last axis."""

    mean: Tensor
    std: Tensor

    @classmethod
    def from_output(cls, output: Tensor, to_std: Callable[[Tensor], Tensor] = softplus_std) -> Self:
        """[..., 2Z] -> means, and standard deviations above a floor."""
        mean, raw_std = output.chunk(2, -1)
        return cls(mean, to_std(raw_std))

    @property
    def mode(self) -> Tensor:
        return self.mean

    @property
    def variance(self) -> Tensor:
        return self.std.square()

    def sample(self, noise: Tensor | None = None) -> Tensor:
        noise = torch.randn_like(self.mean) if noise is None else noise
        return torch.addcmul(self.mean, self.std, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        z = (value - self.mean) / self.std
        return -(0.5 * z.square() + self.std.log() + HALF_LOG_TAU).sum(-1)

    def kl(self, other: Gaussian) -> Tensor:
        """KL(self ‖ other), summed over the last axis."""
        ratio = self.std / other.std
        shift = (self.mean - other.mean) / other.std
        return (0.5 * (ratio.square() + shift.square() - 1) - ratio.log()).sum(-1)

    def detach(self) -> Gaussian:
        return Gaussian(self.mean.detach(), self.std.detach())


class Categorical(NamedTuple):
    """V independent choices of C classes, as logits [..., V, C]. Values are one-hot, [..., V·C].

    Nothing is worked out until it is asked for, since an ensemble's tables are large.
    """

    logits: Tensor

    @classmethod
    def from_output(cls, output: Tensor, classes: int) -> Self:
        return cls(output.unflatten(-1, (-1, classes)))

    @property
    def probs(self) -> Tensor:
        return self.logits.softmax(-1, torch.float32)

    @property
    def log_probs(self) -> Tensor:
        return self.logits.log_softmax(-1, torch.float32)

    @property
    def mean(self) -> Tensor:
        """In the logits' own precision."""
        return self.logits.softmax(-1).flatten(-2)

    @property
    def variance(self) -> Tensor:
        return (mean := self.mean) * (1 - mean)

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self.logits.argmax(-1, keepdim=True))

    def sample(self, noise: Tensor | None = None) -> Tensor:
        """Straight-through: its gradient is that of the probabilities. `noise` is uniform."""
        fixed = (probs := self.probs).detach()
        # Inverting the cumulative sum takes one random number a variable, not one a class.
        noise = torch.rand_like(fixed[..., :1]) if noise is None else noise
        index = torch.searchsorted(fixed.cumsum(-1), noise, right=True).clamp_(
            max=fixed.shape[-1] - 1
        )
        return self._one_hot(index) + (probs - fixed).flatten(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        return (value.detach() * self.log_probs.flatten(-2)).sum(-1)

    def entropy(self) -> Tensor:
        log_probs = self.log_probs
        return -(log_probs.exp() * log_probs).sum((-2, -1))

    def kl(self, other: Categorical) -> Tensor:
        """KL(self ‖ other), summed over the variables."""
        log_probs = self.log_probs
        return (log_probs.exp() * (log_probs - other.log_probs)).sum((-2, -1))

    def detach(self) -> Categorical:
        return Categorical(self.logits.detach())

    def _one_hot(self, index: Tensor) -> Tensor:
        return torch.zeros_like(self.logits, dtype=torch.float32).scatter_(-1, index, 1).flatten(-2)


class TruncatedNormal(NamedTuple):
    """A diagonal normal cut to [-1, 1]. Its mode lies inside, so much of its mass does too."""

    mode: Tensor
    scale: Tensor

    @classmethod
    def from_output(cls, output: Tensor) -> Self:
        raw_mode, raw_scale = output.chunk(2, -1)
        return cls(raw_mode.tanh(), sigmoid_std(raw_scale))

    @property
    def mean(self) -> Tensor:
        low, high = ((-bound.square()).exp() for bound in self._bounds())
        return self.mode + self.scale * (low - high) / (math.sqrt(math.tau) * self._mass())

    def sample(self) -> Tensor:
        """By the inverse of its distribution function, which carries the gradient."""
        low, high = map(torch.erf, self._bounds())
        level = low.lerp(high, torch.rand_like(low)).clamp(-EDGE, EDGE)
        value = self.mode + math.sqrt(2) * self.scale * level.erfinv()
        return clamp_inside(value)

    def log_prob(self, value: Tensor) -> Tensor:
        return Gaussian(self.mode, self.scale).log_prob(value) - self._mass().log().sum(-1)

    def entropy(self) -> Tensor:
        low, high = (bound * (-bound.square()).exp() for bound in self._bounds())
        mass = self._mass()
        tails = (low - high) / (2 * math.sqrt(math.pi) * mass)
        return (0.5 + HALF_LOG_TAU + (self.scale * mass).log() + tails).sum(-1)

    def _bounds(self) -> tuple[Tensor, Tensor]:
        """Where -1 and 1 lie, in the units of the error function."""
        unit = math.sqrt(2) * self.scale
        return (-1 - self.mode) / unit, (1 - self.mode) / unit

    def _mass(self) -> Tensor:
        low, high = self._bounds()
        return (high.erf() - low.erf()) / 2


def sample_squashed(gaussian: Gaussian) -> tuple[Tensor, Tensor]:
    """tanh of a sample, and its log-density, which stays finite where tanh saturates."""
    raw = gaussian.sample()
    log_slope = 2 * (math.log(2) - raw - F.softplus(-2 * raw))
    return raw.tanh(), gaussian.log_prob(raw) - log_slope.sum(-1)
