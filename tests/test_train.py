"""The command, as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from mbrl.runtime.checkpoints import list_checkpoints

ROOT = Path(__file__).resolve().parent.parent
SMOKE = [sys.executable, "-m", "mbrl.train", "+experiment=lompo_walker", "preset=smoke"]


def finish(command, folder, **options):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


def results(folder):
    paths = folder.glob("runs/lompo_walker/*/result.json")
    return [json.loads(path.read_text()) for path in paths]


def stop_at(command, folder, step, number):
    """Send a signal once a checkpoint at or past `step` exists."""
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        while not any(int(path.stem) >= step for path in list_checkpoints(folder / "cut")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        process.send_signal(number)
        return process.stderr.read(), process.wait()


def test_kills_and_signals_in_both_stages_change_nothing(logs, tmp_path):
    command = [*SMOKE, "env=none", "device=cpu", f"data.path={logs}"]
    command += ["schedule.model_updates=150", "schedule.agent_updates=400"]
    finish([*command, "run_dir=whole"], tmp_path, check=True)
    command.append("run_dir=cut")
    for step, number in [(20, "SIGKILL"), (70, "SIGINT"), (200, "SIGKILL"), (350, "SIGTERM")]:
        error, code = stop_at(command, tmp_path, step, signal.Signals[number])
        assert (int(list_checkpoints(tmp_path / "cut")[-1].stem) < 150) == (step < 150)
        assert not (tmp_path / "cut" / "result.json").exists()
        if number != "SIGKILL":
            assert error.startswith(f"Stopped by {number}, and saved")
            assert code == 128 + signal.Signals[number]
    assert "Resuming from" in finish(command, tmp_path, check=True).stdout
    cut, whole = (json.loads((tmp_path / n / "result.json").read_text()) for n in ("cut", "whole"))
    assert cut["weights_sha256"] == whole["weights_sha256"]


def test_a_sweep_gives_a_complete_run_for_each_seed(tmp_path):
    finish([*SMOKE[:3], "-m", *SMOKE[3:], "seed=0,1"], tmp_path, check=True)
    runs = results(tmp_path)
    assert sorted(run["seed"] for run in runs) == [0, 1]
    assert len({run["weights_sha256"] for run in runs}) == 2
    assert all(run["evaluation"]["returns"] for run in runs)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name an experiment"),
        (["+experiment=lompo_wlker"], "lompo_walker"),
        (["+experiment=lompo_walker", "agent.horizn=3"], "agent.horizn"),
        (["+experiment=lompo_walker", "agent.penalty=variance"], "agent.penalty=variance"),
        (["+experiment=lompo_walker", "data.path=absent"], "absent does not exist"),
        (["+experiment=lompo_walker", "device=cuda"], "needs a GPU"),
        (["+experiment=lompo_walker"], "Cannot render"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_nothing_behind(tmp_path, arguments, cause):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "MUJOCO_EGL_DEVICE_ID": "99"}
    run = finish([*SMOKE[:3], *arguments], tmp_path, env=environment)
    assert run.returncode == 1
    assert cause in run.stderr
    assert "Traceback" not in run.stderr
    assert not list(tmp_path.iterdir())


def test_training_on_files_needs_no_simulator(logs, tmp_path):
    hide = "import sys, runpy; sys.modules.update(dm_control=None, mujoco=None)"
    code = f"{hide}; runpy.run_module('mbrl.train', run_name='__main__')"
    finish(
        [sys.executable, "-c", code, *SMOKE[3:], "env=none", f"data.path={logs}"],
        tmp_path,
        check=True,
    )
    assert [run["evaluation"] for run in results(tmp_path)] == [None]


def test_importing_the_package_and_reading_data_do_not_import_pytorch(logs):
    code = f"import mbrl, sys; mbrl.load_dataset({str(logs)!r}); print('torch' in sys.modules)"
    assert finish([sys.executable, "-c", code], logs).stdout == "False\n"


def test_the_wheel_carries_all_that_the_main_job_needs(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "from mbrl.resources import CONFIGS; print(CONFIGS)"]
    assert finish(where, tmp_path, env=environment).stdout.startswith(str(tmp_path / "site"))
    finish(SMOKE, tmp_path, env=environment, check=True)
    assert [run["dataset"]["transitions"] for run in results(tmp_path)] == [1000]
