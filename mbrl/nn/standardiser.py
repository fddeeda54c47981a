"""Scaling vectors by the running statistics of the data."""

import torch
from torch import Tensor, nn

CONSTANT_VARIANCE = 1e-12


class Standardiser(nn.Module):
    """Gives each column zero mean and unit variance, over all the rows that it has tracked."""

    rows: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("rows", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.zeros(size))

    def forward(self, vectors: Tensor) -> Tensor:
        # A column that never changed keeps its scale, or its first change would be enormous.
        std = self.variance.sqrt().masked_fill(self.variance < CONSTANT_VARIANCE, 1)
        return (vectors - self.mean) / std

    @torch.no_grad()
    def track(self, vectors: Tensor, valid: Tensor) -> None:
        """Count the valid rows. [N, V], [N]"""
        self.rows += valid.sum()
        share = valid[:, None] / valid.sum()
        # Measured from one row, a constant column's mean has no rounding error.
        mean = vectors[0] + (share * (vectors - vectors[0])).sum(0)
        variance = (share * (vectors - mean).square()).sum(0)
        rate = valid.sum() / self.rows
        self.variance.lerp_(variance + (1 - rate) * (mean - self.mean).square(), rate)
        self.mean.lerp_(mean, rate)
