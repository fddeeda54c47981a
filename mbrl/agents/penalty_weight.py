"""The weight of an uncertainty penalty, learned so that the weighted penalty meets a target."""

import torch
from torch import Tensor, nn

from mbrl.runtime.optimizer import Optimizer
from mbrl.types import Metrics


class AutomaticWeight(nn.Module):
    """It starts at 1, and falls while the mean weighted penalty is above `target`."""

    def __init__(self, target: float, learning_rate: float) -> None:
        super().__init__()
        self.target = target
        self.log_weight = nn.Parameter(torch.zeros(()))
        self.optimizer = Optimizer("penalty_weight", [self.log_weight], learning_rate)

    def forward(self) -> Tensor:
        return self.log_weight.detach().exp()

    def update(self, mean_penalty: Tensor) -> Metrics:
        weight = self()
        self.optimizer.minimize(self.log_weight * (weight * mean_penalty - self.target))
        return {"penalty_weight": weight}
