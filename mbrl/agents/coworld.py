"""The three terms by which CoWorld (Wang et al., 2024) couples a source agent and a target."""

import torch
from torch import Tensor


def state_divergence(source: Tensor, target: Tensor) -> Tensor:
    """KL(source ‖ target) between the softmaxes of two embeddings. [..., E] -> [...]"""
    log_source, log_target = source.detach().float().log_softmax(-1), target.float().log_softmax(-1)
    return (log_source.exp() * (log_source - log_target)).sum(-1)


def mixed_reward_error(predicted: Tensor, target_reward: Tensor, mix: float) -> Tensor:
    """Half the squared error against a label moved `mix` of the way to the target's reward."""
    return (predicted - torch.lerp(predicted.detach(), target_reward, mix)).square() / 2


def excess_value(value: Tensor, source_value: Tensor) -> Tensor:
    """Minimising this lowers a value only where it is above the source's."""
    return torch.maximum(value, source_value.detach())
