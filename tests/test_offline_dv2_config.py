import inspect

import pytest

from mbrl.config import compose_experiment, resolve
from mbrl.recipes import Recipe

# From V-D4RL's scripts: their dmc_vision settings, and the penalty of their documented command.
OPTIMIZER = {"weight_decay": 1e-6, "adam_epsilon": 1e-5, "clip_norm": 100}
PUBLISHED = {
    "world_model": {
        "encoder": "conv",
        "decoder": "conv",
        "resolution": None,
        "depth": 48,
        "conv_activation": "elu",
        "latent": "categorical",
        "latent_size": 32,
        "classes": 32,
        "recurrent_size": 200,
        "members": 7,
        "head_width": 400,
        "head_layers": 4,
        "activation": "elu",
        "layer_norm": False,
        "termination_head": "auto",  # Off for these tasks, which have no terminals.
        "standardise_vectors": False,
        "squash_rewards": False,
        "train_all_members": False,
        "kl_weight": 1,
        "kl_balance": 0.8,
        "free_nats": 1,
        "reward_weight": 1,
        "vector_weight": 1,
        "terminal_weight": 1,
        "learning_rate": 3e-4,
        "warmup_updates": 0,
        "decay_updates": None,
        **OPTIMIZER,
    },
    "agent": {
        "width": 400,
        "actor_layers": 4,
        "critic_layers": 4,
        "activation": "elu",
        "layer_norm": False,
        "horizon": 5,
        "discount": 0.99,
        "return_lambda": 0.95,
        "target_every": 100,
        "actor_gradient": "auto",
        "entropy_weight": 1e-4,
        "act_with": "mode",
        "actor_average_rate": None,
        "penalty": "meandis",
        "penalty_weight": 10,
        "penalty_target": 1.5,
        "actor_learning_rate": 8e-5,
        "critic_learning_rate": 8e-5,
        "penalty_learning_rate": 3e-4,
        **OPTIMIZER,
    },
    "method": {"favour_ends": False, "start_windows": None},
    "schedule": {"model_updates": 25_100, "agent_updates": 200_000, "batch_size": 64, "window": 50},
    "env": {"action_repeat": 2, "camera": 0},
}


def paper_config(task="walker"):
    return resolve(*compose_experiment(f"offline_dv2_{task}", {"device": "cpu", "preset": "paper"}))


@pytest.mark.parametrize("task", ["walker", "cheetah", "humanoid"])
def test_the_paper_preset_has_the_published_settings(task):
    config = paper_config(task)
    assert config["env"]["domain"] == task
    for section, settings in PUBLISHED.items():
        assert {key: config[section][key] for key in settings} == settings


@pytest.mark.parametrize("section", ["world_model", "agent", "method"])
def test_constructors_default_to_the_paper_preset(section):
    recipe = Recipe.named(section, paper_config()[section])
    parameters = inspect.signature(recipe.target).parameters
    assert {key: parameters[key].default for key in recipe.settings} == recipe.settings
