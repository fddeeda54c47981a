"""Reading, storing, auditing and making datasets."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from zipfile import ZipFile

import h5py
import numpy as np
import psutil

import mbrl
from benchmarks.timing import EPISODE_ROWS, repeated, report, seconds
from mbrl.auditing.checks import quick_audit
from mbrl.benchmarks.bundled import load_bundled
from mbrl.envs.dmc import DMControl
from mbrl.replay.windows import WindowSampler
from mbrl.runtime.device import resolve_device


def data() -> None:
    """Rendering, generating and collecting episodes, and reading other formats."""
    with _scratch() as folder:
        for size, episodes in ((128, 2), (64, 2), (64, 20)):
            load = partial(load_bundled, "walker_medium_replay", image_size=size, episodes=episodes)
            frames = episodes * EPISODE_ROWS
            report(f"render {frames:,} frames at {size} px, per frame", [_quiet(load)], per=frames)
        with closing(DMControl("walker", "walk")) as env:
            env.reset(seed=0)
            times = repeated(partial(env.physics.render, 64, 64, 0), 30)
        report("dm_control's own physics.render at 64 px, per frame", times)
        generate = partial(load_bundled, "walker_expert", episodes=40, pixels=False)
        report("generate 40 expert episodes, per episode", [_quiet(generate)], per=40)
        for episodes in (2, 20):
            line = (folder / f"new{episodes}", "--env=walker_walk", f"--episodes={episodes}")
            report(f"mbrl.collect, {episodes} episodes", [seconds(partial(_run, "collect", *line))])
        for rows in (10**5, 10**6):
            _write_d4rl(path := folder / f"{rows}.hdf5", rows)
            load_table = partial(mbrl.load_dataset, path)
            report(f"load_dataset, {rows:,} D4RL rows, first", [_quiet(load_table)])
            report(f"mbrl.audit, {rows:,} D4RL rows", repeated(partial(_run, "audit", path), 2))


def store() -> None:
    """100,000 and 1,000,000 frames: starting, sampling and memory. Needs 25 GB of disk."""
    for episodes in (200, 2000):
        with _scratch() as folder:
            _write_episodes(logs := folder / "logs", episodes)
            name, load = f"{500 * episodes:,} frames", partial(mbrl.load_dataset, logs)
            if episodes == 200:
                report(f"{name}: np.load of each file", [seconds(partial(_load_plainly, logs))])
            report(f"{name}: first load_dataset", [_quiet(load)])
            report(f"{name}: warm load_dataset", repeated(load, 3))
            report(f"{name}: warm start, with checks", repeated(partial(_start, logs), 3))
            script = f"import mbrl; mbrl.load_dataset({str(logs)!r}).fingerprint"
            fresh = partial(subprocess.check_call, [sys.executable, "-c", script])
            report(f"{name}: warm load in a new process", repeated(fresh, 3))
            report(f"{name}: mbrl.audit", [seconds(partial(_run, "audit", logs))])
            sample = partial(WindowSampler(load(), resolve_device()).sample, 64, 50)
            report(f"{name}: 64 x 50 windows", repeated(sample, 100))
            _train(name, logs, folder / "run")


def _train(name: str, logs: Path, run_dir: Path) -> None:
    """All of compact LOMPO's stages, with its checkpoints and its latent buffer."""
    settings = ["+experiment=lompo_walker", "preset=compact", "env=none", f"data.path={logs}"]
    settings += ["schedule.model_updates=300", "schedule.agent_updates=400", f"run_dir={run_dir}"]
    job = psutil.Popen([sys.executable, "-m", "mbrl.train", *settings], stdout=subprocess.DEVNULL)
    peak = 0
    while job.poll() is None:
        memory = job.memory_info()
        peak = max(peak, memory.rss - memory.shared)  # What no file backs.
        time.sleep(0.02)
    update = json.loads((run_dir / "result.json").read_text())["stages"][0]["median_update_seconds"]
    note = f"the whole run's private memory peaks at {peak / 1e9:.2f} GB"
    report(f"{name}: compact model update", [update], note=note)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, MBRL_CACHE=f"{folder}/cache"):
        yield Path(folder)


def _quiet(work: Callable[[], object]) -> float:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return seconds(work)


def _run(command: str, *arguments: object) -> None:
    line = [sys.executable, "-m", f"mbrl.{command}", *map(str, arguments)]
    subprocess.run(line, capture_output=True, check=True)


def _start(logs: Path) -> None:
    """All that training does with its data before the first update."""
    episodes = mbrl.load_dataset(logs)
    episodes.summary()
    quick_audit(episodes, None)
    WindowSampler(episodes, resolve_device()).sample(64, 50)


def _load_plainly(logs: Path) -> None:
    """As Dreamer's scripts do, on every start."""
    _ = [dict(np.load(path)) for path in sorted(logs.iterdir())]


def _write_episodes(folder: Path, count: int) -> None:
    """Compressed walker frames, the same in each file, with actions and rewards of its own."""
    folder.mkdir()
    with redirect_stdout(io.StringIO()):
        frames = load_bundled("walker_medium_replay", episodes=1).observation["image"][:]
    np.savez_compressed(template := folder.with_name("frames.npz"), image=frames)
    random = np.random.default_rng(0)
    for episode in range(count):
        action, reward = random.uniform(-1, 1, (EPISODE_ROWS, 6)), random.random(EPISODE_ROWS)
        action[0] = reward[0] = 0
        with ZipFile(shutil.copy(template, folder / f"{episode}.npz"), "a") as file:
            for key, column in (("action", action), ("reward", reward)):
                with file.open(f"{key}.npy", "w") as member:
                    np.save(member, column)


def _write_d4rl(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        file["observations"] = random.standard_normal((rows, 17), np.float32)
        file["actions"] = random.uniform(-1, 1, (rows, 6)).astype(np.float32)
        file["rewards"] = random.random(rows, np.float32)
        file["timeouts"] = np.arange(rows) % 1000 == 999
