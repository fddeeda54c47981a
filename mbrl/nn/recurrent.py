"""Recurrent cells. Each maps an input and a memory, both [B, H], to the next memory."""

import torch
from torch import Tensor, nn

from mbrl.nn.layers import linear


def keras_gru(width: int) -> nn.GRUCell:
    """The usual GRU, initialised as Keras does."""
    cell = nn.GRUCell(width, width)
    nn.init.xavier_uniform_(cell.weight_ih)
    nn.init.orthogonal_(cell.weight_hh)
    nn.init.zeros_(cell.bias_ih)
    nn.init.zeros_(cell.bias_hh)
    return cell


class LayerNormGRU(nn.Module):
    """DreamerV2's cell: one product and one norm for all three gates, biased towards keeping."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = linear(2 * width, 3 * width)
        self.norm = nn.LayerNorm(3 * width, eps=1e-3)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        gates = self.norm(self.gates(torch.cat([x, memory], -1)).float())
        reset, candidate, update = gates.chunk(3, -1)
        return memory.lerp((reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())
