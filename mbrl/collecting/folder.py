"""Recording many episodes into a folder: in parallel, and resumably."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from mbrl.collecting.recorder import record_episode
from mbrl.data.saving import episode_files, save_dataset
from mbrl.envs.playing import Player
from mbrl.envs.spaces import EnvFactory
from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.runtime.progress import Progress
from mbrl.runtime.workers import in_parallel

SETTINGS_FILE = "collection.json"
TASKS = 64  # Enough to keep workers evenly busy, and few enough to repay opening a simulator.
FEWEST_EPISODES_PER_TASK = 2


def collect(
    folder: str | os.PathLike[str],
    make_env: EnvFactory,
    make_player: Callable[[], Player] | None = None,
    *,
    episodes: int,
    seed: int = 0,
    noise: float = 0.0,
    workers: int | None = None,
    about: Mapping[str, Any] | None = None,
) -> list[float]:
    """Record whichever of the first `episodes` the folder lacks, and give their returns.

    With no player, actions are uniform. `about` describes the environment and the player: it is
    saved, and a folder is never continued under another description.
    """
    folder = Path(folder).expanduser()
    settings = json.loads(json.dumps({**(about or {}), "seed": seed, "noise": noise}, default=str))
    with closing(make_env()):  # A mistake in either shows before a folder is made.
        _ = make_player and make_player()
    try:
        with FileLock(folder / ".lock", blocking=False):
            done = _claim(folder, settings)
            missing = [episode for episode in range(episodes) if episode not in done]
            size = max(len(missing) // TASKS, FEWEST_EPISODES_PER_TASK)
            tasks = [missing[start : start + size] for start in range(0, len(missing), size)]
            work = partial(_record, folder, make_env, make_player, seed, noise)
            returns: list[float] = []
            with (
                closing(in_parallel(work, tasks, workers)) as results,
                Progress("collect", len(missing), unit="episode") as progress,
            ):
                for batch in results:
                    returns += batch
                    progress.advance(len(batch), f"mean return {np.mean(returns):.1f}")
            return returns
    except Timeout:
        raise MbrlError(f"{folder} is in use by another process.") from None


def _claim(folder: Path, settings: Mapping[str, Any]) -> set[int]:
    """The episodes that the folder already has, if it is empty or was begun with `settings`."""
    path = folder / SETTINGS_FILE
    if not path.exists():
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise MbrlError(f"{folder} already holds other files. Choose an empty folder.")
        with atomic_path(path) as partial_path:
            partial_path.write_text(json.dumps(settings, indent=2) + "\n")
    try:
        saved = json.loads(path.read_bytes())
    except ValueError as error:
        raise MbrlError(f"{path} is damaged: {error}.") from error
    if changed := [key for key in {**saved, **settings} if saved.get(key) != settings.get(key)]:
        listing = ", ".join(f"{k} ({saved.get(k)} there, {settings.get(k)} here)" for k in changed)
        raise MbrlError(f"{folder} was collected with other settings: {listing}.")
    return set(episode_files(folder))


def _record(
    folder: Path,
    make_env: EnvFactory,
    make_player: Callable[[], Player] | None,
    seed: int,
    noise: float,
    episodes: Sequence[int],
) -> list[float]:
    player, returns = make_player() if make_player else None, []
    with closing(make_env()) as env:
        for episode in episodes:
            data = record_episode(env, player, seed=seed, episode=episode, noise=noise)
            save_dataset(data, folder, episode)
            returns.append(float(data.returns[0]))
    return returns
