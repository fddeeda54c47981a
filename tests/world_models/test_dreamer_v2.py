from dataclasses import replace

import pytest
import torch
from torch.distributions import Bernoulli, Normal, OneHotCategorical, kl_divergence
from torch.nn import functional as F

from mbrl.replay.windows import WindowSampler
from mbrl.types import Row, Shapes
from mbrl.world_models.dreamer_v2 import DreamerV2
from tests.counting import counting_episodes
from tests.parts import noisy_batch, shaken, small_dreamer, with_seed


def dense(layers, x):
    for layer in layers[::2]:
        x = F.elu(layer(x))
    return x


def head(network, x):
    return network.output(dense(network.hidden, x))


def reference_loss(model, windows, gaussian, free_nats):
    """The published equations, a step at a time, from the model's weights alone."""
    rssm, (length, batch_size) = model.rssm, windows.valid.shape
    # Drawn in the model's order, so that one seed gives both the same samples.
    noises = (torch.randn if gaussian else torch.rand)(length, batch_size, 4)
    members = torch.randint(3, (length,))

    def distribution(output, frozen=False):
        output = output.detach() if frozen else output
        if gaussian:
            return Normal(output[:, :4], 2 * torch.sigmoid(output[:, 4:] / 2) + 0.1)
        return OneHotCategorical(logits=output.view(-1, 4, 5))

    z, h = torch.zeros(batch_size, 4 if gaussian else 20), torch.zeros(batch_size, 16)
    rows = []
    for t, k in enumerate(members):
        image = windows.observation["image"][t].permute(0, 3, 1, 2) / 255 - 0.5
        count, action = windows.observation["count"][t], windows.action[t] * (t > 0)
        e = dense(list(model.encoder.layers), image).permute(0, 2, 3, 1).flatten(1)
        e = torch.cat([e, dense(model.vector_encoder, count)], 1)
        x = F.elu(z @ rssm.from_latent + rssm.from_action(action))
        gates = rssm.cell.gates(torch.cat([x, h], 1))
        gates = F.layer_norm(gates, (48,), rssm.cell.norm.weight, rssm.cell.norm.bias, 1e-3)
        w = torch.sigmoid(gates[:, 32:] - 1)
        h = w * torch.tanh(torch.sigmoid(gates[:, :16]) * gates[:, 16:32]) + (1 - w) * h
        first, second = rssm.prior_heads.hidden[0], rssm.prior_heads.output
        p = F.elu(h @ first.weight[k] + first.bias[k]) @ second.weight[k] + second.bias[k]
        q = rssm.posterior_head(F.elu(h @ rssm.from_memory + rssm.from_embedding(e)))
        posterior = distribution(q)
        if gaussian:
            z = posterior.mean + posterior.stddev * noises[t]
        else:
            chosen = torch.searchsorted(posterior.probs.cumsum(-1), noises[t, :, :, None])[..., 0]
            z = (F.one_hot(chosen, 5) + posterior.probs - posterior.probs.detach()).flatten(1)

        s = torch.cat([z, h], 1)
        picture = model.decoder.first(model.decoder.project(s)[:, :, None, None])
        for layer in list(model.decoder.layers)[1::2]:
            picture = layer(F.elu(picture))
        ended = Bernoulli(logits=head(model.terminal_head, s)[:, 0])
        surprise = (
            ((picture - image) ** 2).sum((1, 2, 3)) / 2
            + 3 * (head(model.reward_head, s)[:, 0] - windows.reward[t]) ** 2 / 2
            + 5 * (head(model.proprio_head, s) - count)[:, 0] ** 2 / 2
            - 7 * ended.log_prob(windows.is_terminal[t].float())
        )
        to_prior = kl_divergence(distribution(q, frozen=True), distribution(p)).sum(1)
        to_posterior = kl_divergence(posterior, distribution(p, frozen=True)).sum(1)
        rows.append(torch.stack([surprise, to_prior, to_posterior], 1))
    surprise, *divergences = torch.stack(rows)[windows.valid].mean(0)
    to_prior, to_posterior = (kl.clamp(min=free_nats) for kl in divergences)
    return surprise + 2 * (0.8 * to_prior + 0.2 * to_posterior)


@pytest.mark.parametrize("free_nats", [0, 50])
@pytest.mark.parametrize("latent", ["categorical", "gaussian"])
def test_the_loss_and_its_gradient_follow_the_published_equations(latent, free_nats):
    shapes, batch = noisy_batch(terminal=[0], keys=["image", "count"])
    weights = {"kl_weight": 2, "reward_weight": 3, "vector_weight": 5, "terminal_weight": 7}
    model = shaken(small_dreamer(shapes, latent=latent, free_nats=free_nats, **weights))
    loss = with_seed(model.loss, batch)[0]
    expected = with_seed(reference_loss, model, batch, latent == "gaussian", free_nats)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    gradients = (torch.autograd.grad(each, list(model.parameters())) for each in (loss, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm()


def test_the_published_layers_have_their_sizes():
    model = DreamerV2(Shapes({"image": (64, 64, 3)}, 6))

    def weights(part):
        return [tuple(weight.shape) for weight in part.parameters() if weight.ndim > 1]

    assert (model.state_size, model.encoder.size, model.terminal_head) == (1224, 1536, None)
    assert [shape[0] for shape in weights(model.encoder)] == [48, 96, 192, 384]
    transposed = [shape[1:3] for shape in weights(model.decoder)[1:]]
    assert transposed == [(192, 5), (96, 5), (48, 6), (3, 6)]
    assert weights(model.reward_head) == [(400, 1224), *[(400, 400)] * 3, (1, 400)]
    assert weights(model.rssm.prior_heads)[::2] == [(7, 200, 200), (7, 200, 1024)]


def test_free_nats_follow_the_models_own_count_of_updates():
    shapes, batch = noisy_batch()
    model = small_dreamer(shapes, free_nats="linear(10, 0, 4)", kl_weight="warmup(2, 3)")
    weighted = []
    for _ in range(4):
        weighted.append(model.weigh({"kl": torch.tensor(4.0)}).item())
        model.update(batch)
    assert weighted == [0, 1.5 * 7.5, 3 * 5, 3 * 4]


def test_weight_decay_does_not_depend_on_the_rate():
    shapes, batch = noisy_batch()
    model = shaken(small_dreamer(shapes, weight_decay=0.25, learning_rate=1e-12))
    expected = [0.75 * weight for weight in model.parameters()]
    model.update(batch)
    torch.testing.assert_close(list(model.parameters()), expected)


def test_a_window_is_filtered_as_a_policy_filters_an_episode(monkeypatch):
    shapes, batch = noisy_batch(keys=["image", "count"])
    model = shaken(small_dreamer(shapes, standardise_vectors=True))
    model.track(batch)
    monkeypatch.setattr(torch, "rand", lambda *shape, device: torch.full(shape, 0.5))
    state = torch.randn(4, model.state_size)
    for t, expected in enumerate(model.infer(batch).states):
        observation = {key: column[t] for key, column in batch.observation.items()}
        row = Row(observation, batch.action[t], batch.reward[t], torch.full((4,), t == 0))
        state = model.step(state, row)
        torch.testing.assert_close(state, expected)


def test_a_standardising_model_learns_the_same_in_any_units():
    data, losses = counting_episodes([9], keys=["count"]), []
    for scale, shift in [(1, 0), (1e-3, 0.5)]:
        moved = replace(data, observation={"count": data.observation["count"] * scale + shift})
        torch.manual_seed(0)
        model = small_dreamer(data.shapes, standardise_vectors=True)
        losses.append([model.update(WindowSampler(moved).sample(2, 4)) for _ in range(2)])
    torch.testing.assert_close(*losses, rtol=1e-3, atol=0)
