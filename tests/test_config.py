import inspect

import pytest
import torch

import mbrl
from mbrl.assembly import Assembly
from mbrl.config import compose_experiment, resolve
from mbrl.errors import MbrlError
from mbrl.recipes import Recipe
from mbrl.resources import CONFIGS
from mbrl.runtime.run_folder import RunFolder
from tests.counting import counting_episodes

# From the authors' scripts, in the copy released with V-D4RL.
PUBLISHED = {
    "world_model": {
        "encoder": "conv",
        "decoder": "conv",
        "resolution": None,
        "depth": 32,
        "latent_size": 64,
        "recurrent_size": 256,
        "members": 7,
        "head_width": 256,
        "activation": "elu",
        "layer_norm": False,
        "termination_head": "auto",  # Off for walker, which has no terminals.
        "squash_rewards": False,
        "train_all_members": False,
        "kl_weight": 1,
        "kl_balance": None,
        "reward_weight": 1,
        "terminal_weight": 10,
        "learning_rate": 6e-4,
        "warmup_updates": 0,
        "decay_updates": None,
        "adam_epsilon": 1e-7,
        "clip_norm": 100,
    },
    "agent": {
        "width": 256,
        "actor_layers": 4,
        "critic_layers": 3,
        "activation": "elu",
        "layer_norm": False,
        "discount": 0.99,
        "target_rate": 0.005,
        "actor_average_rate": None,
        "penalty": "log_prob",
        "penalty_weight": 5,
        "horizon": 5,
        "cql_weight": 0,
        "cql_samples": 16,
        "noise": 0.2,
        "noise_half_life": None,
        "noise_floor": 0,
        "uniform_rollouts": False,
        "actor_learning_rate": 3e-4,
        "critic_learning_rate": 3e-4,
        "adam_epsilon": 1e-7,
        "clip_norm": 100,
    },
    "method": {
        "favour_ends": False,
        "updates_per_round": 200,
        "real_batch": 256,
        "imagined_batch": 256,
        "rollout_windows": None,
        "refresh_rollouts": True,
        "prefill": 50_000,
        "imagined_capacity": None,
    },
    "schedule": {"model_updates": 25_000, "agent_updates": 150_000, "batch_size": 64, "window": 50},
    "env": {"domain": "walker", "task": "walk", "action_repeat": 2, "camera": 0},
}


def config_for(experiment="lompo_walker", **overrides):
    return resolve(*compose_experiment(experiment, {"device": "cpu"} | overrides))


@pytest.mark.parametrize("section", PUBLISHED)
def test_the_paper_preset_has_the_published_settings(section):
    settings = config_for(preset="paper")[section]
    assert {key: settings[key] for key in PUBLISHED[section]} == PUBLISHED[section]


@pytest.mark.parametrize("section", ["world_model", "agent", "method"])
def test_constructors_default_to_the_paper_preset(section):
    recipe = Recipe.named(section, config_for(preset="paper")[section])
    parameters = inspect.signature(recipe.target).parameters
    assert {key: parameters[key].default for key in recipe.settings} == recipe.settings


@pytest.mark.parametrize("preset", ["paper", "compact", "smoke"])
@pytest.mark.parametrize("path", sorted((CONFIGS / "experiment").iterdir()), ids=lambda p: p.stem)
def test_every_experiment_is_valid_under_every_preset(path, preset):
    config = config_for(path.stem, preset=preset)
    assert Assembly(config).method.settings["agent_updates"] > 0
    assert (config["experiment"], config["preset"]) == (path.stem, preset)


def test_auto_is_compact_on_a_cpu_and_paper_on_cuda(monkeypatch):
    assert config_for() == config_for(preset="compact")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert config_for(device="cuda") == config_for(device="cuda", preset="paper")


def test_the_preset_beats_the_experiment_and_the_command_line_beats_both():
    composed, line = compose_experiment("lompo_walker", {"preset": "smoke"})
    composed.agent.width, composed.agent.horizon = 77, 9  # As an experiment's file would set them.
    agent = resolve(composed, line)["agent"]
    assert (agent["width"], agent["horizon"]) == (32, 9)
    assert config_for(preset="smoke", agent={"width": 256})["agent"]["width"] == 256


def test_a_swapped_group_brings_its_own_preset_values():
    agent = config_for(preset="smoke", agent="sac")["agent"]
    assert agent["width"] == 128
    assert "penalty" not in agent


def test_the_models_rate_decays_over_however_many_updates_it_gets():
    assert config_for(schedule={"model_updates": 123})["world_model"]["decay_updates"] == 123


def test_the_default_folder_depends_on_everything_but_the_device_and_logging(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    same = [{}, {"preset": "compact", "device": "cuda"}, {"logging.every": 7}]
    same += [{"schedule.checkpoint_every": 7}, {"schedule.model_updates": 16e3}]
    assert len({RunFolder(config_for(**each)).path for each in same}) == 1
    different = [{"seed": seed} for seed in range(7)] + [{"agent.horizon": 2}]
    assert len({RunFolder(config_for(**each)).path for each in different}) == 8


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sed": 1}, "Could not override 'sed'"),
        ({"+sed": 1}, "Unknown key sed"),
        ({"+agent.horizn": 1}, "Unknown key agent.horizn.*Did you mean horizon"),
        ({"+schedule.windows": 1}, "Unknown key schedule.windows"),
        ({"+agent.precision": 1}, "Unknown key agent.precision"),
        ({"+logging.evry": 1}, "Unknown key logging.evry"),
        ({"agent.penalty": "variance"}, "agent.penalty=variance.*'log_prob', 'max_var'"),
        ({"agent.discount": 1.5}, "agent.discount=1.5.*less than or equal to 1"),
        ({"agent.penalty_weight": "nan"}, "agent.penalty_weight=nan"),
        ({"schedule.window": 0}, "schedule.window=0"),
        ({"schedule.checkpoint_every": 0}, "schedule.checkpoint_every=0"),
        ({"seed": "one"}, "seed=one"),
        ({"seed": "${absent}"}, "seed: .*absent"),
        ({"preset": "tiny"}, "(?s)preset/tiny.*compact"),
        ({"agent._target_": "absent.Agent"}, "Cannot import agent._target_"),
    ],
)
def test_a_bad_setting_is_refused_by_key(overrides, message):
    with pytest.raises(MbrlError, match=message):
        Assembly(config_for(**overrides))


@pytest.mark.parametrize("preset", ["paper", "compact"])
@pytest.mark.parametrize(
    "name", ["lompo_drawer", "lompo_pen", "coworld_metaworld", "coworld_robodesk"]
)
def test_an_experiment_that_makes_its_data_also_takes_files(name, preset):
    given = {"preset": preset, "data": "files", "data.path": "logs", "env.look": "stock"}
    Assembly(resolve(*compose_experiment(name, given)))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (40, 4, "plain")),
        ({"data.path": "logs", "env.look": "stock"}, (None, None, "stock")),
        ({"data.path": "logs", "data.pixels": False, "env.action_repeat": 3}, (None, 3, "plain")),
    ],
)
def test_a_presets_action_repeat_is_not_for_a_users_data(given, expected):
    env = resolve(*compose_experiment("lompo_drawer", given | {"preset": "compact"}))["env"]
    assert (env["max_steps"], env["action_repeat"], env["look"]) == expected


@pytest.mark.parametrize("name", ["lompo_door", "lompo_pen", "coworld_robodesk"])
def test_a_users_images_must_state_their_look(name, tmp_path):
    for given in ({"data.path": "logs"}, {"data": counting_episodes([3])}):
        with pytest.raises(MbrlError, match=r"env\.look=stock"):
            mbrl.run(name, preset="smoke", run_dir=tmp_path, **given)
