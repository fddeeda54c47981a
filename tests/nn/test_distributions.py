import math
from functools import partial

import pytest
import torch
from torch.distributions import (
    Independent,
    Normal,
    OneHotCategorical,
    TanhTransform,
    TransformedDistribution,
    kl_divergence,
)

from mbrl.nn.distributions import Categorical, Gaussian, TruncatedNormal, sample_squashed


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


def test_a_categorical_agrees_with_pytorchs():
    outputs = torch.randn(2, 5, 12)
    ours = [Categorical.from_output(output, classes=4) for output in outputs]
    theirs = [Independent(OneHotCategorical(logits=x.view(5, 3, 4)), 1) for x in outputs]
    value = ours[1].sample()
    torch.testing.assert_close(ours[0].log_prob(value), theirs[0].log_prob(value.view(5, 3, 4)))
    torch.testing.assert_close(ours[0].kl(ours[1]), kl_divergence(*theirs))
    torch.testing.assert_close(ours[0].entropy(), theirs[0].entropy())
    torch.testing.assert_close(ours[0].mode, theirs[0].mode.flatten(1).float())


def test_categorical_samples_have_the_right_shares_and_the_probabilities_gradient():
    shares = torch.tensor([0.1, 0.0, 0.6, 0.3, 0.0, 0.5, 0.5, 0.0])
    logits = shares.log().clamp(min=-200).requires_grad_()
    sample = Categorical.from_output(logits.expand(20_000, 8), classes=4).sample()
    assert set(sample.unique().tolist()) == {0, 1}
    torch.testing.assert_close(sample.mean(0), shares, atol=0.015, rtol=0)
    sample[0, 2].backward()
    # The slope of a softmax: p_2 (δ - p).
    torch.testing.assert_close(logits.grad, torch.tensor([-0.06, 0, 0.24, -0.18, 0, 0, 0, 0]))


@pytest.mark.parametrize(("raw_mode", "raw_scale"), [(0.3, 0.0), (-20.0, -20.0), (20.0, 20.0)])
def test_a_truncated_normal_agrees_with_its_density_summed_on_a_grid(raw_mode, raw_scale):
    output = torch.tensor([raw_mode, raw_scale], requires_grad=True)
    mode, scale = output[0].tanh(), 2 / (1 + (-output[1] / 2).exp()) + 0.1
    grid = (torch.arange(4000) + 0.5) / 2000 - 1
    mass = (-(((grid - mode) / scale) ** 2) / 2).softmax(0)
    log_density = (mass * 2000).clamp(min=1e-30).log()
    policy = TruncatedNormal.from_output(output)
    close = partial(torch.testing.assert_close, atol=5e-3, rtol=0)
    close(policy.log_prob(grid[:900, None]), log_density[:900])
    close(policy.mean[0], (mass * grid).sum())
    close(policy.entropy(), -(mass * log_density).sum())

    sample = TruncatedNormal.from_output(output.expand(200_000, 2)).sample()
    assert sample.abs().max() < 1
    for power in (1, 2):
        moments = (sample**power).mean(), (mass * grid**power).sum()
        close(*moments)
        close(*(torch.autograd.grad(moment, output, retain_graph=True) for moment in moments))
