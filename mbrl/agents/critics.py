"""Twin action-value critics and their slow copies."""

import torch
from torch import Tensor, nn

from mbrl.nn.averaging import move_towards, slow_copy
from mbrl.nn.layers import MLP, Activation
from mbrl.types import Transitions


class TwinCritics(nn.Module):
    """Two Q-functions as one batched product. Each target starts as a copy of its own critic."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        width: int,
        layers: int,
        activation: Activation,
        layer_norm: bool,
        discount: float,
        target_rate: float,
    ) -> None:
        super().__init__()
        self.discount = discount
        self.target_rate = target_rate
        self.online = MLP(
            state_size + action_size,
            1,
            width=width,
            layers=layers,
            activation=activation,
            layer_norm=layer_norm,
            members=2,
        )
        self.target = slow_copy(self.online)

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        """[B, S], [B, A] -> [2, B]"""
        return self.online(torch.cat([state, action], -1)).squeeze(-1)

    @torch.no_grad()
    def backup(
        self, batch: Transitions, next_action: Tensor, bonus: Tensor | float = 0.0
    ) -> Tensor:
        """The reward, plus the discounted smaller target value and `bonus` unless terminal. [B]"""
        value = self.target(torch.cat([batch.next_state, next_action], -1)).squeeze(-1).amin(0)
        return batch.reward + self.discount * (1 - batch.terminal) * (value + bonus)

    def update_targets(self) -> None:
        move_towards(self.target, self.online, self.target_rate)


def bellman_error(values: Tensor, backup: Tensor) -> Tensor:
    """Each critic's mean squared error, summed. [2, B], [B] -> []"""
    return (values - backup).square().mean(1).sum()
