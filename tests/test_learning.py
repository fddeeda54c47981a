"""Long checks that each method learns: scripts/test -m learning"""

import numpy as np
import pytest

import mbrl
from mbrl.runtime.process import tune_process

pytestmark = pytest.mark.learning


def test_sac_learns_to_walk_from_state(tmp_path):
    assert mbrl.run("sac_walker", run_dir=tmp_path)["evaluation"]["return_mean"] > 600


def test_compact_lompo_clearly_beats_its_data(tmp_path):
    tune_process()
    results = [
        mbrl.run("lompo_walker", preset="compact", seed=seed, run_dir=tmp_path / str(seed))
        for seed in range(3)
    ]
    mean = np.mean([result["evaluation"]["return_mean"] for result in results])
    assert mean >= max(550, 1.3 * results[0]["dataset"]["return_mean"])
