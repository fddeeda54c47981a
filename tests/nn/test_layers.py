import pytest
import torch

from mbrl.nn.layers import MLP, EnsembleLinear
from mbrl.nn.precision import autocast


def test_an_ensemble_layer_equals_its_members_run_one_by_one():
    layer = EnsembleLinear(3, 4, 5)
    torch.nn.init.normal_(layer.bias)
    shared, own = torch.randn(7, 4), torch.randn(3, 7, 4)
    for k in range(3):
        torch.testing.assert_close(layer(shared)[k], shared @ layer.weight[k] + layer.bias[k])
        torch.testing.assert_close(layer(own)[k], own[k] @ layer.weight[k] + layer.bias[k])


def test_members_start_different_with_the_glorot_bound_of_one_member():
    weight = EnsembleLinear(7, 100, 200).weight.detach()
    assert weight.abs().max() == pytest.approx((6 / 300) ** 0.5, rel=1e-2)
    assert not torch.equal(weight[0], weight[1])


def test_members_share_no_weights():
    mlp = MLP(4, 1, width=8, layers=2, layer_norm=True, members=2)
    mlp(torch.randn(5, 4))[0].sum().backward()
    assert all(w.grad[0].any() and not w.grad[1].any() for w in mlp.parameters())


def test_outputs_keep_float32_resolution_under_bfloat16():
    mlp = MLP(4, 1, width=8, layers=1)
    torch.nn.init.constant_(mlp.output.bias, 100.2)
    with autocast(torch.device("cpu"), torch.bfloat16):
        assert mlp(torch.zeros(1, 4)).item() == pytest.approx(100.2)
