"""How unsure an ensemble is of a step. Each maps priors [K, B, Z] and a latent [B, Z] to [B]."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from mbrl.nn.distributions import Gaussian

Penalty = Callable[[Gaussian, Tensor], Tensor]
PenaltyName = Literal["log_prob", "max_var", "mean", "none"]


def log_prob_spread(priors: Gaussian, latent: Tensor) -> Tensor:
    """Standard deviation, over members, of the sampled latent's log-density."""
    return priors.log_prob(latent).std(0, correction=0)


def largest_std(priors: Gaussian, latent: Tensor) -> Tensor:
    """The largest norm of any member's standard deviations."""
    return priors.std.norm(dim=-1).amax(0)


def mean_disagreement(priors: Gaussian, latent: Tensor) -> Tensor:
    """Average distance of each member's mean from the ensemble's."""
    return (priors.mean - priors.mean.mean(0)).norm(dim=-1).mean(0)


def no_penalty(priors: Gaussian, latent: Tensor) -> Tensor:
    return torch.zeros_like(latent[:, 0])


PENALTIES: dict[str, Penalty] = {
    "log_prob": log_prob_spread,
    "max_var": largest_std,
    "mean": mean_disagreement,
    "none": no_penalty,
}
