import math
from dataclasses import replace

import numpy as np
import pytest
import torch

import mbrl
from mbrl.agents.calibrated import Calibrated
from mbrl.agents.filters import filter_for
from mbrl.errors import MbrlError
from mbrl.nn.distributions import Gaussian
from mbrl.replay.latent import LatentReplay
from mbrl.replay.windows import WindowSampler
from mbrl.training.calibrated_stages import FitBehaviour, favoured
from mbrl.types import Row
from tests.counting import counting_episodes
from tests.parts import CountingModel, random_transitions, shaken

VECTORS = counting_episodes([3], keys=["count"]).shapes
SMALL = {"width": 8, "clone_width": 8, "channels": 2, "strides": (4, 4), "feature_size": 4}


def small_agent(state_size=3, shapes=VECTORS, **settings):
    return Calibrated(shapes, state_size, **SMALL | settings)


def fix(clone, mean, std):
    output = list(clone.head.modules())[-1]
    output.weight.data.zero_()
    output.bias.data.copy_(torch.tensor([*mean, *(math.log(math.expm1(x - 0.1)) for x in std)]))
    return clone


def explaining(share, clone):
    clone.error.fill_(1 - share)


def fit_behaviour(data, agent, **settings):
    model = CountingModel(data.shapes)
    model.state_size = agent.state_size
    replay = LatentReplay(WindowSampler(data), model, 1)
    replay.encode(range(len(data)))
    usual = {"clone_updates": 150, "guard_updates": 150, "batch_size": 512, "favour": 0}
    return FitBehaviour(agent, replay, **usual | settings)


@pytest.mark.parametrize(
    ("explained", "expected"), [(1, [0, 0.9]), (0.2, [0, 0.9]), (0.05, [-0.3, 1])]
)
def test_the_actor_reaches_further_where_the_logs_are_noise_and_stays_in_bounds(
    explained, expected
):
    agent = small_agent(guard_reach=None)
    explaining(explained, fix(agent.clone, [0.1, 0.7], [0.2, 0.4]))
    agent.averaged_actor.output.weight.zero_()
    agent.averaged_actor.output.bias.copy_(torch.tensor([-50, 50]))
    assert agent.act(torch.randn(1, 3))[0].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_guard_changes_only_the_actions_that_are_outside_its_bounds():
    agent = small_agent(guard_reach=1.5)
    agent.averaged_actor.output.weight.zero_()
    fix(agent.clone, [0.1, 0.5], [0.2, 0.2])
    explaining(0.75, fix(agent.guard, [0.2, -0.5], [0.6, 0.6]))
    assert agent.act(torch.randn(1, 4))[0].tolist() == pytest.approx([0.1, -0.2], abs=1e-6)


def test_cloning_weighs_each_term_by_its_variance_so_the_mean_learns_as_from_a_squared_error():
    clone = fix(small_agent().clone, [0.0, 0.0], [0.2, 0.5])
    loss = clone.loss(torch.randn(1, 3), torch.tensor([[0.4, 0.5]]))
    expected = (0.04 * (2 + math.log(0.2)) + 0.25 * (0.5 + math.log(0.5))) / 2
    assert loss.item() == pytest.approx(expected, rel=1e-5)
    loss.backward()
    assert clone.head.output.bias.grad[:2].tolist() == pytest.approx([-0.2, -0.25])


def test_the_losses_are_those_of_twin_critics_at_the_bounded_action():
    agent, batch = shaken(small_agent(discount=0.9)), random_transitions(6)
    explaining(0.1, agent.clone)
    mean, std = Gaussian.from_output(agent.clone.head(batch.next_state))
    low, high = (mean - std).clamp(-1, 1), (mean + std).clamp(-1, 1)
    action = low + (high - low) * (2 * agent.actor(batch.next_state)).sigmoid()

    def values(critics, state, action):
        return critics(torch.cat([state, action], -1))[..., 0]

    ahead = values(agent.critics.target, batch.next_state, action).amin(0)
    backup = batch.reward + 0.9 * (1 - batch.terminal) * ahead
    errors = values(agent.critics.online, batch.state, batch.action) - backup
    expected = -values(agent.critics.online, batch.next_state, action).amin(0).mean()
    torch.testing.assert_close(agent.actor_loss(batch.next_state), (expected, action))
    torch.testing.assert_close(agent.critic_loss(batch, action)[0], errors.square().mean(1).sum())


def test_rollouts_keep_within_reach_and_earn_the_models_rewards():
    agent = small_agent(1, horizon=2, noise=0)
    fix(agent.clone, [0.5, -0.5], [0.2, 0.2])
    steps, _ = agent.rollout(CountingModel(), torch.zeros(3, 1), 0)
    assert (steps.reward.tolist(), steps.next_state[:, 0].tolist()) == ([10] * 6, [1] * 3 + [2] * 3)
    assert ((steps.action - torch.tensor([0.5, -0.5])).abs() <= 0.1).all()


def test_better_episodes_are_favoured_in_units_of_the_rewards_spread():
    """Rewards have a spread of 1, and the episodes earn 1 a step less and more than the mean."""
    data = counting_episodes([3, 3], keys=["count"])
    data = replace(data, reward=np.array([0, 5, 5, 0, 7, 7], "f4"))
    np.testing.assert_allclose(favoured(data, 0.5), [1 / math.e, 1 / math.e, 1, 1])
    assert favoured(replace(data, reward=0 * data.reward), 2).tolist() == [1] * 4
    agent = small_agent(1, guard_reach=None)
    agent.clone.update = lambda state, _: {"better": (state >= 3).float().mean()}
    plain, keen = (fit_behaviour(data, agent, favour=x).step(0)["better"] for x in (0, 2))
    assert plain < 0.75 < keen


def test_rewards_that_are_all_alike_are_their_own_unit():
    data = counting_episodes([5, 3], keys=["count"])
    data = replace(data, reward=0.1 * (~data.is_first).astype("f4"))
    np.testing.assert_allclose(favoured(data, 1.5), [1] * 4 + [1 / math.e] * 2, rtol=1e-5)


def test_both_clones_see_the_same_steps_and_are_calibrated_on_others_of_any_time(tmp_path):
    data, states, stacks = counting_episodes([21] * 10), [], []
    agent = small_agent(1, data.shapes)
    agent.clone.update = lambda *batch: states.append(batch) or {}
    agent.guard.update = lambda *batch: stacks.append(([batch[0]], batch[1])) or {}
    agent.clone.calibrate = lambda batches, action: states.append((torch.cat(batches), action))
    agent.guard.calibrate = lambda *batches: stacks.append(batches)
    stage = fit_behaviour(data, agent, batch_size=64)
    for update in range(40):
        stage.step(update)
    stage.finish(tmp_path)
    for (count, action), (seen, same) in zip(states, stacks, strict=True):
        recent = (count - torch.tensor([2, 1, 0])).maximum(count // 21 * 21)
        assert torch.equal(torch.cat([x["image"][:, :, 0, 0, 0] for x in seen]).float(), recent)
        torch.testing.assert_close((action, same), ((count.expand(-1, 2) + 1) / 1000,) * 2)
    *batches, held = (set(count.flatten().tolist()) for count, _ in states)
    learned = set.union(*batches)
    assert (len(learned), len(held), learned & held) == (190, 10, set())
    assert {count % 21 for count in learned} == set(range(20))


def fitted(tmp_path, states, actions):
    """The clone reads `states` as they are, since the model is a stand-in."""
    data = counting_episodes([len(states)], keys=["count"])
    data = replace(data, observation={"count": states.astype("f4")}, action=actions.astype("f4"))
    agent = small_agent(16, data.shapes, clone_width=64, clone_learning_rate=0.01)
    stage = fit_behaviour(data, agent, batch_size=128)
    for update in range(stage.updates):
        stage.step(update)
    stage.finish(tmp_path)
    return stage


STATES = np.random.default_rng(0).normal(size=(400, 16))
RULE, NOISE = (
    np.roll(np.tanh(STATES[:, :2]), 1, 0),
    np.random.default_rng(1).uniform(-1, 1, (400, 2)),
)


@pytest.mark.parametrize(
    ("actions", "explained", "caution"), [(RULE, 1, 1), (NOISE, 0, 0.1), (NOISE / 4, 0, 1)]
)
def test_calibration_tells_a_rule_from_noise_that_a_clone_has_memorised(
    tmp_path, actions, explained, caution
):
    stage = fitted(tmp_path, STATES, actions)
    found, agent, real = stage.results()["explained"], stage.agent, stage.replay.real.contents()
    assert found == pytest.approx({"clone": explained, "guard": explained}, abs=0.1)
    assert agent.caution == pytest.approx(caution, abs=0.2)  # Only 20 steps are held out.
    assert (agent.clone(real.state).mean - real.action).square().mean() < actions.var() / 2


def test_a_clone_that_is_right_but_noisy_still_explains_its_share():
    """Its squared error is all of the actions' variance, but its correlation is the root of 1/2."""
    clone, action = small_agent().clone, torch.tensor([[1.0], [1], [-1], [-1]]).expand(-1, 2)
    clone.forward = lambda features: Gaussian(features, None)
    clone.calibrate([action + torch.tensor([[1.0], [-1], [1], [-1]])], action)
    assert clone.explained() == pytest.approx(0.5)


def test_the_guard_is_not_misled_by_the_units_of_vectors(tmp_path):
    stage = fitted(tmp_path, STATES * np.geomspace(0.01, 1000, 16) + 50, RULE)
    assert stage.results()["explained"]["guard"] > 0.9


def test_clones_from_another_run_learn_again():
    agent = small_agent(1, clone_decay_updates=5)
    agent.clone.optimizer.updates.fill_(5)
    before = agent.clone.head.output.bias.clone()
    fit_behaviour(counting_episodes([9], keys=["count"]), agent).step(0)
    assert not torch.equal(agent.clone.head.output.bias, before)


def test_the_policy_reads_the_models_state_and_then_the_guards_features():
    shapes = counting_episodes([3]).shapes
    agent = small_agent(1, shapes)
    both = filter_for(agent, model := CountingModel(shapes))
    state, own = both.initial(1), agent.encoder.initial(1)
    for count in range(1, 5):
        seen = {"image": torch.full((1, 64, 64, 3), count), "count": torch.tensor([[count + 0.0]])}
        row = Row(seen, torch.zeros(1, 2), torch.zeros(1), torch.tensor([count == 1]))
        state, own = both.step(state, row), agent.encoder.step(own, row)
    expected = torch.cat([torch.tensor([[4.0]]), agent.encoder.features(own)], -1)
    assert torch.equal(both.features(state), expected)
    assert filter_for(small_agent(guard_reach=None), model) is model


def test_discrete_actions_are_refused():
    shapes = replace(VECTORS, discrete=True)
    with pytest.raises(MbrlError, match="Calibrated takes continuous actions only"):
        small_agent(1, shapes).check_model(CountingModel(shapes))


def test_a_run_resumes_exactly_and_is_judged_in_its_model(quick, tmp_path, monkeypatch):
    settings = quick | {"schedule.model_updates": 2, "schedule.checkpoint_every": 4}
    settings |= {"logging.video_every": 0, "evaluation.estimate_updates": 0}
    whole = mbrl.run("calibrated_walker", **settings | {"run_dir": tmp_path / "whole"})
    with monkeypatch.context() as patch:
        step = FitBehaviour.step
        patch.setattr(FitBehaviour, "step", lambda self, at: 1 / (at - 6) and step(self, at))
        with pytest.raises(ZeroDivisionError):
            mbrl.run("calibrated_walker", **settings)
    resumed = mbrl.run("calibrated_walker", **settings | {"evaluation.estimate_updates": 2})
    assert resumed["weights_sha256"] == whole["weights_sha256"]
    assert math.isfinite(resumed["estimates"]["pessimistic_return"])
