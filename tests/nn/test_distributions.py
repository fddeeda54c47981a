import math

import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution, kl_divergence

from mbrl.nn.distributions import Gaussian, sample_squashed


def test_density_and_divergence_agree_with_torch():
    p, q = (Gaussian.from_output(torch.randn(5, 8)) for _ in range(2))
    value = torch.randn(5, 4)
    torch.testing.assert_close(p.log_prob(value), Normal(*p).log_prob(value).sum(-1))
    torch.testing.assert_close(p.kl(q), kl_divergence(Normal(*p), Normal(*q)).sum(-1))


def test_the_standard_deviation_is_softplus_above_a_floor():
    std = Gaussian.from_output(torch.tensor([9.0, 9.0, 0.0, -50.0])).std
    assert std.tolist() == pytest.approx([math.log(2) + 0.1, 0.1])


def test_each_row_draws_its_own_noise():
    samples = Gaussian(torch.full((5000, 2), 3.0), torch.full((5000, 2), 2.0)).sample()
    assert samples.mean(0).tolist() == pytest.approx([3, 3], abs=0.1)
    assert samples.std(0).tolist() == pytest.approx([2, 2], abs=0.1)


def test_the_squashed_density_agrees_with_torch():
    gaussian = Gaussian(torch.randn(9, 3).double(), torch.full((9, 3), 0.5).double())
    action, log_prob = sample_squashed(gaussian)
    reference = TransformedDistribution(Normal(*gaussian), TanhTransform())
    torch.testing.assert_close(log_prob, reference.log_prob(action).sum(-1))


def test_a_saturated_action_has_a_finite_density_and_gradient():
    mean = torch.tensor([[60.0, -60.0]], requires_grad=True)
    action, log_prob = sample_squashed(Gaussian(mean, torch.ones(1, 2)))
    log_prob.backward()
    assert action.tolist() == [[1, -1]]
    assert log_prob.isfinite().all()
    assert mean.grad.isfinite().all()
