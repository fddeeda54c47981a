"""Make the files in data/ again. Run it with OMP_NUM_THREADS=1: thread counts change rounding."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mbrl.assembly import Assembly
from mbrl.config import compose_experiment, resolve
from mbrl.resources import BUNDLED_DATA
from mbrl.training.loop import Loop

USUAL_ENTROPY = {"entropy_per_action": -1.0}
# Runs of SAC. Each step of one continues from the last, up to a count of updates and under its own
# settings, and then saves the files that it names.
RUNS: dict[str, list[tuple[int, dict[str, Any], list[str]]]] = {
    "sac_walker-noisy": [(50_000, {}, ["walker_medium_replay"])],
    "sac_walker": [
        (16_000, USUAL_ENTROPY, ["walker_medium_actor"]),
        (70_000, USUAL_ENTROPY, ["walker_expert_actor"]),
    ],
    "sac_cheetah": [
        (50_000, {}, ["cheetah_medium_replay", "cheetah_medium_actor"]),
        (150_000, {}, []),
        (300_000, {"learning_rate": 3e-4, "entropy_per_action": -2.0}, []),
        (330_000, {"learning_rate": 1e-4, "entropy_per_action": -3.0}, ["cheetah_expert_actor"]),
    ],
}


def train(run: str, updates: int, settings: dict[str, Any], names: list[str], folder: Path) -> None:
    overrides = {"device": "cpu", "agent": settings, "schedule": {"agent_updates": updates}}
    assembly = Assembly(resolve(*compose_experiment(run.partition("-")[0], overrides)))
    make_env = assembly.env_factory(None)
    agent = assembly.agent(assembly.shapes(None, make_env), None)
    Loop(assembly.method(agent=agent, make_env=make_env, seed=assembly.seed), folder).run()
    for name in names:
        if name.endswith("replay"):
            shutil.copy(folder / "recording.npz", BUNDLED_DATA / f"{name}.npz")
        else:
            weights = {key: value.numpy() for key, value in agent.actor.state_dict().items()}
            np.savez_compressed(BUNDLED_DATA / f"{name}.npz", **weights)


if __name__ == "__main__":
    for run, steps in RUNS.items():
        with TemporaryDirectory() as folder:
            for step in steps:
                train(run, *step, Path(folder))
