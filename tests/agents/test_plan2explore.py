import math

import pytest
import torch

from mbrl.agents.dreamer_v2 import DreamerAgent, Trajectory
from mbrl.agents.plan2explore import Plan2Explore
from mbrl.replay.windows import WindowSampler
from mbrl.runtime.fingerprint import weights_sha256
from mbrl.training.joint import starts_of
from mbrl.world_models.base import Prediction
from mbrl.world_models.dreamer_v2 import DreamerV2
from tests.counting import counting_episodes

DATA = counting_episodes([6, 3], keys=["count"])


def parts(**settings):
    sizes = {"latent": "gaussian", "latent_size": 3, "recurrent_size": 4, "head_width": 8}
    model = DreamerV2(DATA.shapes, **sizes)
    agent = DreamerAgent(model.state_size, DATA.shapes, width=8, penalty="none")
    return model, agent, Plan2Explore(model, agent, members=2, width=8, layers=1, **settings)


@pytest.mark.parametrize(("logarithm", "intrinsic"), [(True, math.log(2)), (False, 2)])
def test_the_reward_is_the_mean_spread_over_members(logarithm, intrinsic):
    *_, explorer = parts(logarithm=logarithm, intrinsic_weight=3.0, task_weight=0.5)
    explorer.ensemble.output.weight.data.zero_()
    explorer.ensemble.output.bias.data = torch.tensor([[[0.0, 0, 0]], [[2.0, 4, 6]]])
    prediction = Prediction(torch.randn(1, 7), torch.tensor([10.0]), None, None, None)
    reward, _ = explorer.reward(prediction, Trajectory(None, torch.zeros(1, 1, 2), None))
    assert reward.item() == pytest.approx(3 * intrinsic + 5)


@pytest.mark.parametrize("target", ["latent", "memory", "state", "embedding"])
def test_members_predict_the_next_row_from_a_state_and_the_action_taken_there(target):
    model, _, explorer = parts(target=target, sees_action=True)
    windows = WindowSampler(DATA).sample(6, 5)
    inference = model.infer(windows)
    states = inference.states
    goals = {"latent": states[..., :3], "memory": states[..., 3:], "state": states}
    goal, errors = goals.get(target, inference.embedding), []
    for t, b in windows.valid[1:].nonzero():
        predicted = explorer.ensemble(torch.cat([states[t, b], windows.action[t + 1, b]])[None])
        errors.append((predicted - goal[t + 1, b]).square().sum() / 2)
    assert not windows.valid.all()
    torch.testing.assert_close(
        explorer.ensemble_loss(model, windows, inference), torch.stack(errors).mean()
    )


def test_an_update_changes_only_the_explorer():
    model, agent, explorer = parts()
    watched = (model, agent, explorer.ensemble, explorer.agent.actor)
    before, windows = list(map(weights_sha256, watched)), WindowSampler(DATA).sample(4, 3)
    inference = model.infer(windows)
    explorer.update(model, windows, inference, starts_of(windows, inference, None))
    changed = [weights_sha256(part) != was for part, was in zip(watched, before, strict=True)]
    assert changed == [False, False, True, True]
