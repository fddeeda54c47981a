"""Predicting something of every step of a trajectory, from each of several latents."""

from collections.abc import Mapping, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.nn.distributions import Gaussian
from mbrl.nn.layers import MLP, linear

type Input = Literal["state", "action", "reached"]
type Likelihood = Literal["squared", "gaussian", "bernoulli", "categorical"]


def embedding(inputs: int, size: int) -> nn.Module:
    return nn.Sequential(linear(inputs, size), nn.ReLU())


class Decoder(nn.Module):
    """`sizes` gives the width of a "state" and an "action", before and after its embedding."""

    def __init__(
        self,
        latent_size: int,
        outputs: int,
        likelihood: Likelihood,
        *,
        inputs: Sequence[Input] = (),
        sizes: Mapping[str, tuple[int, int]],
        width: int,
        layers: int,
    ) -> None:
        super().__init__()
        self.likelihood = likelihood
        self.kinds = {name: "action" if name == "action" else "state" for name in inputs}
        kinds = list(self.kinds.values())
        self.embeddings = nn.ModuleDict({k: embedding(*sizes[k]) for k in dict.fromkeys(kinds)})
        # The first layer is in two parts, so that each runs once and not for every pair.
        self.from_latent = linear(latent_size, width)
        self.from_step = linear(sum(sizes[k][1] for k in kinds), width) if kinds else None
        outputs *= 2 if likelihood == "gaussian" else 1
        self.rest = MLP(width, outputs, width=width, layers=layers - 1, activation="relu")

    def forward(self, latent: Tensor, steps: Mapping[Input, Tensor]) -> Tensor:
        """[B, K, Z], each [B, T, ·] -> [B, K, T, O]. With no inputs, T is 1."""
        hidden = self.from_latent(latent)[:, :, None]
        if self.from_step is not None:
            embedded = [self.embeddings[kind](steps[name]) for name, kind in self.kinds.items()]
            hidden = hidden + self.from_step(torch.cat(embedded, -1))[:, None]
        return self.rest(hidden.relu_())

    def error(self, output: Tensor, target: Tensor) -> Tensor:
        """Summed over the last axis. A categorical target holds the number of a class."""
        if self.likelihood == "gaussian":
            return -Gaussian.from_output(output).log_prob(target)
        if self.likelihood == "bernoulli":
            return (F.softplus(output) - output * target).sum(-1)
        if self.likelihood == "categorical":
            return -output.log_softmax(-1).take_along_dim(target, -1)[..., 0]
        return (output - target).square().sum(-1)
