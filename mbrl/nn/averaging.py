"""Moving a network's weights towards another's, or towards zero."""

from copy import deepcopy

import torch
from torch import Tensor, nn


def slow_copy[Network: nn.Module](network: Network) -> Network:
    slow = deepcopy(network).requires_grad_(False)
    # Listed once, because walking a small network takes longer than averaging it.
    vars(slow)["followed"] = list(slow.parameters()), list(network.parameters())
    return slow


@torch.no_grad()
def follow(slow: nn.Module, rate: float) -> None:
    """Move a `slow_copy` towards its original."""
    own, original = vars(slow)["followed"]
    if own:  # An encoder of vectors has none.
        torch._foreach_lerp_(own, original, rate)


@torch.no_grad()
def copy_where(condition: Tensor, slow: nn.Module, fast: nn.Module) -> None:
    """Copy the weights if a scalar `condition` holds, without reading it on the host."""
    for old, new in zip(slow.parameters(), fast.parameters(), strict=True):
        old.lerp_(new, condition.to(old.dtype))


@torch.no_grad()
def decay_weights(network: nn.Module, rate: float) -> None:
    if rate:
        weights: list[Tensor] = list(network.parameters())
        torch._foreach_mul_(weights, 1 - rate)
