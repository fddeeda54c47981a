"""Returns along trajectories. Time is the first axis."""

import torch
from torch import Tensor


def lambda_returns(reward: Tensor, discount: Tensor, next_value: Tensor, mix: float) -> Tensor:
    """G_t = r_t + γ_t ((1 − λ) v_{t+1} + λ G_{t+1}), ending in the last value. All [T, B]."""
    immediate = reward + discount * (1 - mix) * next_value
    returns = [next_value[-1]]
    for t in reversed(range(len(reward))):
        returns.append(immediate[t] + discount[t] * mix * returns[-1])
    return torch.stack(returns[:0:-1])


def discount_products(discount: Tensor) -> Tensor:
    """How much each step counts: 1, γ_0, γ_0 γ_1, and so on. [T, B] -> [T, B]"""
    return torch.cat([torch.ones_like(discount[:1]), discount[:-1]]).cumprod(0)
