"""Make the files in data/ again. Run it with OMP_NUM_THREADS=1: thread counts change rounding."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

import mbrl
from mbrl.resources import BUNDLED_DATA
from mbrl.runtime.checkpoints import load_latest

# Each file is what a run has after so many updates. Later ones continue the same run.
FILES: dict[str, tuple[str, dict[str, Any], int]] = {
    "walker_medium_replay": ("sac_walker", {}, 50_000),
    "walker_medium_actor": ("sac_walker", {"entropy_per_action": -1.0}, 16_000),
    "walker_expert_actor": ("sac_walker", {"entropy_per_action": -1.0}, 70_000),
    "cheetah_medium_replay": ("sac_cheetah", {}, 50_000),
    "cheetah_medium_actor": ("sac_cheetah", {}, 50_000),
    "cheetah_expert_actor": ("sac_cheetah", {}, 250_000),
}


def main() -> None:
    for name, (experiment, agent, updates) in FILES.items():
        run_dir = Path("runs", "bundle", "_".join([experiment, *agent]))
        schedule = {"agent_updates": updates}
        mbrl.run(experiment, device="cpu", agent=agent, schedule=schedule, run_dir=run_dir)
        if name.endswith("replay"):
            shutil.copy(run_dir / "recording.npz", BUNDLED_DATA / f"{name}.npz")
        elif checkpoint := load_latest(run_dir):
            weights = checkpoint["parts"]["agent"].items()
            actor = {
                k.removeprefix("actor."): v.numpy() for k, v in weights if k.startswith("actor.")
            }
            np.savez_compressed(BUNDLED_DATA / f"{name}.npz", **actor)


if __name__ == "__main__":
    main()
