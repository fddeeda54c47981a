import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from benchmarks.plain_model import PlainModel
from mbrl.errors import MbrlError
from mbrl.nn.distributions import Gaussian
from mbrl.replay.windows import WindowSampler
from mbrl.runtime.device import has_native_bfloat16
from mbrl.types import Row, Shapes
from mbrl.world_models.rssm_ensemble import RSSMEnsemble
from tests.counting import counting_episodes
from tests.parts import LIGHT, noisy_batch, shaken, small_model, with_seed


@pytest.mark.parametrize(
    "options", [{}, {"side": 128}, {"channels": 1, "terminal": [0], "keys": ["image", "count"]}]
)
def test_loss_and_gradient_equal_the_plain_baselines_at_paper_sizes(options):
    shapes, batch = noisy_batch(**options)
    model = shaken(RSSMEnsemble(shapes))
    plain = PlainModel(model)
    loss, expected = with_seed(model.loss, batch)[0], with_seed(plain.loss, batch)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    loss.backward(), expected.backward()
    # Laid out as the baseline's weights, the gradients can be compared one by one.
    for weight in model.parameters():
        weight.data = weight.grad
    for ours, theirs in zip(PlainModel(model).parameters(), plain.parameters(), strict=True):
        gradient = torch.zeros_like(ours) if theirs.grad is None else theirs.grad
        assert (ours - gradient).norm() <= 2e-3 * gradient.norm()


def test_the_loss_in_bfloat16_is_the_baselines_within_rounding():
    shapes, batch = noisy_batch()
    native = has_native_bfloat16(torch.device("cpu"))
    model = RSSMEnsemble(shapes, depth=32 if native else 4, precision=torch.bfloat16)
    expected = with_seed(PlainModel(shaken(model)).loss, batch).item()
    assert with_seed(model.loss, batch)[0].item() == pytest.approx(expected, rel=2**-8)


@pytest.mark.parametrize("settings", [{}, LIGHT])
def test_padding_does_not_change_the_loss(settings):
    shapes, batch = noisy_batch(terminal=[0], keys=["image", "count"])
    model = shaken(small_model(shapes, **settings))
    before = with_seed(model.loss, batch)[1]
    for column in (*batch.observation.values(), batch.action, batch.reward):
        column[~batch.valid] = 99
    batch.is_terminal[~batch.valid] = False
    assert with_seed(model.loss, batch)[1] == before


def test_the_light_models_terms_have_their_hand_worked_values():
    data = counting_episodes([3], keys=["image"])
    data.observation["image"][:] = 255
    model = small_model(data.shapes, **LIGHT, reward_weight=35, kl_weight=0.5, squash_rewards=True)
    torch.nn.init.zeros_(model.reward_head.output.weight)
    loss, terms = model.loss(WindowSampler(data).sample(1, 3))
    # The decoder starts at grey, which is 0.5 from white in each of the full image's values.
    image, reward = 64 * 64 * 3 * 0.5**2 / 2, (np.tanh([0, 0.1, 0.2]) ** 2).mean() / 2
    assert (terms["image_loss"], terms["reward_loss"]) == pytest.approx((image, reward))
    assert loss.item() == pytest.approx(image + 35 * reward + 0.5 * terms["kl_loss"])


def test_kl_balance_splits_the_gradient_and_keeps_the_value():
    model = small_model(noisy_batch()[0], train_all_members=True, kl_balance=0.8)
    outputs = [torch.randn(*lead, 5, 2, 12, requires_grad=True) for lead in ((), (3,))]
    posterior, priors = map(Gaussian.from_output, outputs)
    balanced = model._kl(posterior, priors).sum()
    plain = kl_divergence(Normal(*posterior), Normal(*priors)).mean(0).sum()
    torch.testing.assert_close(balanced, plain)
    ours, whole = (torch.autograd.grad(kl, outputs, retain_graph=True) for kl in (balanced, plain))
    torch.testing.assert_close(ours, (0.2 * whole[0], 0.8 * whole[1]))


def test_an_imagined_step_samples_one_member_for_the_batch_and_new_noise_for_each_row():
    model = small_model(noisy_batch()[0])
    heads = model.rssm.prior_heads.output
    heads.weight.data.zero_()
    heads.bias.data[:, 0, :6] = torch.tensor([0.0, 100.0, 200.0])[:, None]
    members = []
    for _ in range(30):
        latent = model.imagine(model.initial(200), torch.zeros(200, 2)).latent.detach()
        members.append(round(latent.mean().item() / 100))
        assert latent.std(0).tolist() == pytest.approx([np.log(2) + 0.1] * 6, rel=0.25)
    assert set(members) == {0, 1, 2}


def test_imagining_and_observing_share_the_recurrence():
    model = shaken(small_model(noisy_batch()[0]))
    state, action = torch.randn(3, model.state_size), torch.randn(3, 2)
    observed = model.observe(torch.randn(1, 3, 16), action[None], state)[0]
    torch.testing.assert_close(model.imagine(state, action).state[:, 6:], observed[:, 6:])


def test_stepping_row_by_row_equals_observing_a_window_and_resets_on_is_first(monkeypatch):
    shapes, batch = noisy_batch()
    model = shaken(small_model(shapes))
    monkeypatch.setattr(Gaussian, "sample", lambda self, noise=None: self.mean)
    frames, actions = batch.observation["image"], batch.action.clone()
    actions[0] = 0
    embedding = model.embed({"image": frames.flatten(0, 1)}).unflatten(0, (6, 4))
    state = torch.randn(4, model.state_size)
    for t, expected in enumerate(model.observe(embedding, actions)):
        row = Row({"image": frames[t]}, batch.action[t], batch.reward[t], torch.full((4,), t == 0))
        state = model.step(state, row)
        torch.testing.assert_close(state, expected)


def test_a_dream_sees_no_frame_after_its_context():
    shapes, batch = noisy_batch()
    model = shaken(small_model(shapes))
    before = with_seed(model.dream, batch, 2)
    batch.observation["image"][2:] = 0
    assert torch.equal(with_seed(model.dream, batch, 2), before)
    batch.action[5] += 3
    after = with_seed(model.dream, batch, 2)
    assert [torch.equal(*pair) for pair in zip(after, before, strict=True)] == [True] * 5 + [False]


def test_it_learns_to_predict_rewards_and_terminals_that_follow_from_the_action():
    data = counting_episodes([4] * 40, keys=["image"])
    data.observation["image"][:] = 128
    arrived = ~data.is_first
    data.action[arrived] = np.random.default_rng(0).choice([-1, 1], (120, 2))
    data.reward[:], data.is_terminal[:] = data.action[:, 0], data.action[:, 1] > 0
    model, sampler = small_model(data.shapes, **LIGHT, learning_rate=1e-2), WindowSampler(data)
    for _ in range(150):
        model.update(sampler.sample(8, 4))
    action = torch.tensor([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
    first = model.embed({"image": torch.from_numpy(data.observation["image"][:4])})
    step = model.imagine(model.observe(first[None], torch.zeros(1, 4, 2))[0], action)
    assert step.reward.tolist() == pytest.approx([1, 1, -1, -1], abs=0.35)
    assert step.terminal.tolist() == pytest.approx([1, 0, 1, 0], abs=0.1)


def test_an_unsupported_size_lists_the_supported_ones():
    with pytest.raises(MbrlError, match=r"84x84.*64x64 or 128x128.*data.image_size=64"):
        RSSMEnsemble(Shapes({"image": (84, 84, 3)}, 2))
