import os
import subprocess
import sys

import pytest


def test_weights_and_biases_gets_metrics_videos_and_the_config_when_offline(quick, tmp_path):
    pytest.importorskip("wandb")
    private = {f"WANDB_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "CACHE", "DATA")}
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", **private}
    # Its system monitor may ask a cloud's metadata address about the machine.
    offline |= {f"WANDB_X_DISABLE_{name}": "true" for name in ("STATS", "META", "MACHINE_INFO")}
    offline |= {"WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": "http://127.0.0.1:9"}
    settings = [f"{key}={value}" for key, value in quick.items()]
    line = [sys.executable, "-m", "mbrl.train", "+experiment=lompo_walker", *settings]
    subprocess.run([*line, "logging.wandb_project=trial"], check=True, env=os.environ | offline)
    (record,) = quick["run_dir"].glob("wandb/offline-run-*/*.wandb")
    for words in (b"trial", b"world_model/kl_loss", b"agent/critic_loss", b"penalty_weight"):
        assert words in record.read_bytes()
    assert list(record.parent.rglob("prediction*.gif"))
