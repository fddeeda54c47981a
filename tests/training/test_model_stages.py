import json
from dataclasses import replace

import pytest
import torch

from mbrl.agents.lompo import LOMPO
from mbrl.errors import MbrlError
from mbrl.methods.lompo import lompo
from mbrl.runtime.randomness import seeded
from mbrl.training.loop import Loop
from mbrl.training.reporting import Logging
from tests.counting import counting_episodes
from tests.parts import small_model

STATES = counting_episodes([5, 9], keys=["count"])


def train(folder, shapes=STATES.shapes, held_out=None):
    with seeded(0, torch.device("cpu")):
        model = small_model(shapes)
        agent = LOMPO(model.state_size, 2, width=4)
    sizes = {"model_updates": 4, "agent_updates": 2, "batch_size": 2, "window": 3, "prefill": 5}
    stages = lompo(STATES, model, agent, held_out, **sizes)
    result = Loop(stages, folder, logging=Logging(every=2)).run()
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return result["weights_sha256"], [line for line in lines if line["stage"] == "world_model"]


def test_states_alone_train_with_no_image_loss_or_video(tmp_path):
    _, lines = train(tmp_path)
    assert "proprio_loss" in lines[-1]
    assert "image_loss" not in lines[-1]
    assert not (tmp_path / "videos").exists()


def test_validation_measures_the_held_out_episodes_and_changes_nothing(tmp_path):
    held_out = counting_episodes([6], keys=["count"])
    held_out.reward[:] = 100
    weights, lines = train(tmp_path / "validated", held_out=held_out)
    assert [line["update"] for line in lines] == [2, 4]
    for line in lines:
        assert line["validation_reward_loss"] == pytest.approx(100**2 / 2, rel=0.05)
        assert line["validation_loss"] > line["validation_reward_loss"] > 100 * line["reward_loss"]
    assert weights == train(tmp_path / "plain")[0]


def test_lompo_refuses_discrete_actions(tmp_path):
    with pytest.raises(MbrlError, match=r"LOMPO takes continuous.*data's are discrete"):
        train(tmp_path, replace(STATES.shapes, discrete=True))
