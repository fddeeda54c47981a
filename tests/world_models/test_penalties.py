import math

import pytest
import torch

from mbrl.nn.distributions import Gaussian
from mbrl.world_models.penalties import PENALTIES

# Two members, one row, two dimensions. The sampled latent is at the origin.
PRIORS = Gaussian(
    torch.tensor([[[0.0, 0.0]], [[6.0, 8.0]]]), torch.tensor([[[1.0, 1.0]], [[3.0, 4.0]]])
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # The log-densities differ by (2² + 2²) / 2 + log 3 + log 4, and their spread is half that.
        ("log_prob", (4 + math.log(12)) / 2),
        ("max_var", 5.0),  # ‖(3, 4)‖
        ("mean", 5.0),  # Each mean is ‖(3, 4)‖ from their middle.
        ("none", 0.0),
    ],
)
def test_each_penalty_has_its_hand_worked_value(name, expected):
    assert PENALTIES[name](PRIORS, torch.zeros(1, 2)).tolist() == pytest.approx([expected])


@pytest.mark.parametrize(("name", "expected"), [("log_prob", 0), ("mean", 0), ("max_var", 5)])
def test_members_that_agree_leave_only_their_own_spread(name, expected):
    agreed = Gaussian(PRIORS.mean[[1, 1]], PRIORS.std[[1, 1]])
    assert PENALTIES[name](agreed, torch.zeros(1, 2)).item() == expected
