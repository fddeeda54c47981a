"""The kinds of stochastic latent: how a head's output becomes a distribution, and its noise."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from mbrl.nn.distributions import Categorical, Gaussian, softplus_std


@dataclass(frozen=True)
class GaussianLatent:
    size: int
    to_std: Callable[[Tensor], Tensor] = softplus_std

    @property
    def output_size(self) -> int:
        return 2 * self.size

    def distribution(self, output: Tensor) -> Gaussian:
        return Gaussian.from_output(output, self.to_std)

    def noise(self, *shape: int, device: torch.device) -> Tensor:
        return torch.randn(*shape, self.size, device=device)


@dataclass(frozen=True)
class CategoricalLatent:
    variables: int
    classes: int

    @property
    def size(self) -> int:
        return self.variables * self.classes

    output_size = size

    def distribution(self, output: Tensor) -> Categorical:
        return Categorical.from_output(output, self.classes)

    def noise(self, *shape: int, device: torch.device) -> Tensor:
        return torch.rand(*shape, self.variables, 1, device=device)
