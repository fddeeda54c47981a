import math
from copy import deepcopy

import pytest
import torch

from mbrl.agents.dreamer_v2 import DreamerAgent
from mbrl.errors import MbrlError
from mbrl.methods.offline_dv2 import offline_dv2
from mbrl.nn.distributions import Gaussian
from mbrl.replay.encoded import Starts
from mbrl.runtime.fingerprint import weights_sha256
from mbrl.types import Shapes
from mbrl.world_models.base import Prediction
from tests.counting import counting_episodes
from tests.parts import CountingModel, shaken, small_dreamer, with_seed


def small_agent(state_size=1, discrete=False, **settings):
    sizes = {"width": 8, "actor_layers": 1, "critic_layers": 1}
    return DreamerAgent(state_size, Shapes({}, 2, discrete=discrete), **sizes | settings)


def starts_at(state, terminal=(), padding=()):
    ended, padded = (torch.tensor([i in x for i in range(len(state))]) for x in (terminal, padding))
    return Starts(state, ended, ~padded)


def reference_losses(agent, model, starts, share):
    """The published equations, a step at a time, for a horizon of 4."""
    states, policies, actions = [starts.state], [], []
    for _ in range(4):
        policies.append(agent.distribution(agent.actor(states[-1].detach())))
        actions.append(policies[-1].sample())
        states.append(model.advance(states[-1], actions[-1]))
    slow = [agent.target_critic(state)[:, 0] for state in states]
    returns, discounts = {4: slow[4]}, {}
    for t in (3, 2, 1, 0):
        step = model.predict(states[t])
        means = step.priors.mean
        penalty = sum((mean - means.mean(0)).square().sum(1).sqrt() for mean in means) / len(means)
        discounts[t] = 0.99 * (1 - (step.terminal if t else starts.is_terminal.float()))
        ahead = 0.05 * slow[t + 1] + 0.95 * returns[t + 1]
        returns[t] = step.reward - 10 * penalty + discounts[t] * ahead
    weight, actor_terms, critic_terms = 1, [], []
    for t in range(4):
        error = agent.critic(states[t].detach())[:, 0] - returns[t].detach()
        critic_terms.append(weight * error**2 / 2)
        reinforce = policies[t].log_prob(actions[t].detach()) * (returns[t + 1] - slow[t]).detach()
        gain = share * returns[t + 1] + (1 - share) * reinforce + 0.3 * policies[t].entropy()
        actor_terms.append(-weight * gain)
        weight = weight * discounts[t].detach()
    return [torch.stack(x)[:, starts.valid].mean() for x in (actor_terms[:3], critic_terms)]


@pytest.mark.parametrize(
    ("discrete", "gradient", "share"),
    [
        (False, "auto", 1),
        (True, "auto", 0),
        (False, "reinforce", 0),
        (True, "dynamics", 1),
        (False, "linear(0.25, 0, 10)", 0.25),
    ],
)
def test_an_update_equals_the_equations_and_leaves_the_model_alone(discrete, gradient, share):
    model = shaken(small_dreamer(Shapes({"state": (1,)}, 2, has_terminals=True)))
    # A large epsilon makes Adam's step depend on the gradient's size, and not just its sign.
    rates = {"actor_learning_rate": 0.5, "critic_learning_rate": 0.5, "adam_epsilon": 1.0}
    settings = {"horizon": 4, "entropy_weight": 0.3, "weight_decay": 0.1, **rates}
    agent = shaken(small_agent(model.state_size, discrete, actor_gradient=gradient, **settings))
    starts = starts_at(torch.randn(6, model.state_size), terminal=[1], padding=[4])
    before, fingerprint = deepcopy(agent), weights_sha256(model)
    losses = with_seed(reference_losses, before, model, starts, share)
    metrics = with_seed(agent.update_in, model, starts)

    torch.testing.assert_close([metrics["actor_loss"], metrics["critic_loss"]], losses)
    for name, loss in zip(("actor", "critic"), losses, strict=True):
        old, new = (list(each.get_submodule(name).parameters()) for each in (before, agent))
        steps = [0.5 * g / (g.abs() + 1) for g in torch.autograd.grad(loss, old)]
        torch.testing.assert_close(new, [0.9 * (w - d) for w, d in zip(old, steps, strict=True)])
    assert weights_sha256(model) == fingerprint
    assert all(weight.grad is None for weight in model.parameters())


def test_returns_count_the_penalised_reward_at_each_state_and_stop_at_a_terminal():
    agent = small_agent(horizon=3, discount=0.5, return_lambda=1.0, penalty_weight=3.0)
    agent.target_critic.output.weight.zero_()
    agent.target_critic.output.bias.fill_(16)
    model = CountingModel(end=11)
    starts = starts_at(torch.tensor([[0.0], [10.0], [20.0]]), terminal=[2])
    targets, _ = agent.targets(model, agent.imagine(model, starts.state), starts)
    # Each state earns 10 - 3 · 2 = 4.
    assert targets.returns.T.tolist() == [[9, 10, 12], [6, 4, 12], [4, 10, 12]]
    assert targets.weight.T.tolist() == [[1, 0.5, 0.25], [1, 0.5, 0], [1, 0, 0]]


def test_the_target_is_copied_after_the_first_update_and_then_at_its_interval():
    agent, copied = small_agent(target_every=3, critic_learning_rate=0.1), []
    for _ in range(7):
        agent.update_in(CountingModel(), starts_at(torch.ones(2, 1)))
        copied.append(weights_sha256(agent.target_critic) == weights_sha256(agent.critic))
    assert copied == [True, False, False, True, False, False, True]


def test_the_averaged_actor_is_the_policy_and_does_not_change_learning():
    plain, averaging = (
        with_seed(lambda r=rate: small_agent(actor_average_rate=r, actor_learning_rate=0.1))
        for rate in (None, 0.25)
    )
    expected, starts = deepcopy(plain.actor), starts_at(torch.randn(4, 1))
    for _ in range(3):
        metrics = [with_seed(a.update_in, CountingModel(), starts) for a in (plain, averaging)]
        assert metrics[0] == metrics[1]
        for slow, fast in zip(expected.parameters(), plain.actor.parameters(), strict=True):
            slow.data = 0.75 * slow.data + 0.25 * fast.data
    torch.testing.assert_close(averaging.act(starts.state), expected(starts.state)[:, :2].tanh())


@pytest.mark.parametrize(
    ("discrete", "act_with", "expected"),
    # Cut at its mode, a narrow normal is half of one, whose mean is σ √(2 / π) away.
    [(False, "mode", [1, -1]), (False, "mean", [0.9202, -0.9202]), (True, "mean", [1, 0])],
)
def test_the_policy_takes_the_mode_or_the_mean(discrete, act_with, expected):
    agent = small_agent(discrete=discrete, act_with=act_with)
    agent.actor.output.bias.data[:] = torch.tensor([9, -9] if discrete else [9, -9, -99, -99])
    assert agent.act(torch.zeros(1, 1))[0].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("target", [0.5, 6.0])
def test_the_automatic_weight_steers_the_weighted_penalty_to_its_target(target):
    agent = small_agent(penalty_weight="auto", penalty_target=target, penalty_learning_rate=0.05)
    weights = [
        agent.update_in(CountingModel(), starts_at(torch.ones(2, 1)))["penalty_weight"].item()
        for _ in range(120)
    ]
    assert weights[:2] == pytest.approx([1, math.exp(math.copysign(0.05, target - 2))])
    assert 2 * weights[-1] == pytest.approx(target, rel=0.05)
    reward, _ = agent.reward(CountingModel().predict(torch.ones(1, 1)), None)
    assert reward.item() == pytest.approx(10 - target, rel=0.1)


class Bandit(CountingModel):
    """Its state is the last action. The first entry pays, and members disagree by its square."""

    state_size = 2

    def advance(self, state, action):
        return action

    def predict(self, state):
        paid = state[:, :1]
        priors = Gaussian(torch.stack([paid**2, -(paid**2)]), torch.ones(2, *paid.shape))
        return Prediction(state, paid[:, 0], torch.zeros(len(state)), paid, priors)


@pytest.mark.parametrize(
    ("discrete", "weight", "best"),
    [(False, 0.0, 1), (False, 2.0, 0.25), (True, 0.0, 1), (True, 2.0, 0)],
)
def test_it_learns_the_action_that_is_best_after_the_penalty(discrete, weight, best):
    rates = {"actor_learning_rate": 0.01, "critic_learning_rate": 0.02}
    agent = small_agent(2, discrete, horizon=2, discount=0.1, penalty_weight=weight, **rates)
    for _ in range(150):
        agent.update_in(Bandit(), starts_at(torch.zeros(128, 2)))
    assert agent.act(torch.zeros(1, 2))[0, 0].item() == pytest.approx(best, abs=0.1)


def test_the_stage_starts_from_every_row_of_its_windows_and_embeds_each_frame_once():
    data = counting_episodes([2, 3], terminal=[0], side=1)
    agent, model, seen = small_agent(), CountingModel(data.shapes), []
    agent.update_in = lambda model, starts: seen.append(starts)
    (stage,) = offline_dv2(data, model, agent, model_updates=0, start_windows=20, window=3)
    stage.step(0), stage.step(1)
    state, is_terminal, valid = seen[-1]
    rows = set(zip(state[valid, 0].tolist(), is_terminal[valid].tolist(), strict=True))
    assert rows == {(0, False), (1, True), (2, False), (3, False), (4, False)}
    assert (len(state), model.frames_embedded) == (60, 5)


def test_a_horizon_that_gives_the_actor_nothing_to_learn_from_is_refused():
    with pytest.raises(MbrlError, match=r"agent\.horizon=1"):
        small_agent(horizon=1)
