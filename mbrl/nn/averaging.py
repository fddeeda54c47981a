"""Networks whose weights are a moving average of another's."""

from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def slow_copy(network: Network) -> Network:
    return deepcopy(network).requires_grad_(False)


@torch.no_grad()
def move_towards(slow: nn.Module, fast: nn.Module, rate: float) -> None:
    weights: list[Tensor] = list(slow.parameters())
    torch._foreach_lerp_(weights, list(fast.parameters()), rate)
