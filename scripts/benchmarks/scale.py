"""Whole schedules, memory over time, and sweeps."""

import io
import multiprocessing
import statistics
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import psutil

from benchmarks.stages import stages_of, take_steps, update_times
from benchmarks.timing import random_episodes, report, seconds
from mbrl.runtime.device import resolve_device
from mbrl.runtime.launching import Launcher, Speed
from mbrl.runtime.process import tune_process
from mbrl.training.loop import Loop
from mbrl.training.reporting import Logging

WATCHED = {"lompo_walker": (0, 2), "offline_dv2_walker": (0, 1), "drq_bc_walker": (0,)}
"""Each experiment's stages that have updates to watch."""


def schedules() -> None:
    """The offline methods' paper schedules, from steady times of their updates."""
    device = resolve_device()
    is_gpu = device.type == "cuda"
    modes = {"eager": Speed()} | ({"graphs": Speed(cuda_graphs=True)} if is_gpu else {})
    sides = {"lompo_walker": 64, "offline_dv2_walker": 64, "drq_bc_walker": 84, "bc_walker": 84}
    for experiment, side in sides.items():
        data = random_episodes(20, side)
        for mode, speed in modes.items():
            total = 0.0
            for stage in stages_of(experiment, data, "paper", {"env": "none"}):
                stage.launch = Launcher(speed, device)
                if stage.name == "encode":
                    take_steps(stage, stage.updates)
                    continue
                count = getattr(stage, "updates_per_round", 20 if is_gpu else 1)
                times = update_times(stage, count)
                report(f"paper {experiment}, {mode}: {stage.name} update", times, per=count)
                total += stage.updates * statistics.median(times) / count
            print(f"  The whole schedule: {total / 60:,.1f} minutes")


def memory() -> None:
    """Resident memory at update 100 and at update 1,000 of each stage, under compact."""
    for experiment, stages in WATCHED.items():
        for index in stages:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                name, early, late = process.submit(_watch, experiment, index).result()
            print(f"{experiment}, {name}: {early:,.0f} to {late:,.0f} MB, {late / early - 1:+.1%}")


def _watch(experiment: str, index: int) -> tuple[str, float, float]:
    """In the loop, with its logs and checkpoints."""
    tune_process()
    data = random_episodes(20, 42 if experiment.startswith("drq") else 64)
    *before, stage = stages_of(experiment, data, settings={"env": "none"})[: index + 1]
    for earlier in (each for each in before if each.name == "encode"):
        take_steps(earlier, earlier.updates)
    step, resident = stage.step, {}

    def watched_step(update: int) -> object:
        resident[update + 1] = psutil.Process().memory_info().rss / 1e6
        return step(update)

    stage.step, stage.updates = watched_step, 1000
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        Loop(
            [stage], folder, device=resolve_device(), checkpoint_every=50, logging=Logging(50, 0)
        ).run()
    return stage.name, resident[100], resident[1000]


def sweeps() -> None:
    """Sweeps of 2 and 8 smoke runs, one after another and under joblib."""
    launchers = ["basic", *["joblib"] * bool(find_spec("joblib"))]
    for runs in (2, 8):
        for launcher in launchers:
            line = [
                sys.executable,
                "-m",
                "mbrl.train",
                "-m",
                "+experiment=lompo_walker",
                "preset=smoke",
            ]
            line += [f"hydra/launcher={launcher}", f"seed=range({runs})"]
            with TemporaryDirectory() as folder:
                sweep = partial(subprocess.run, line, cwd=folder, capture_output=True, check=True)
                report(f"sweep of {runs} smoke runs, {launcher}", [seconds(sweep)])
