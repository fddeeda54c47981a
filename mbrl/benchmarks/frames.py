"""Rendering recorded physics states once, into a cache."""

import hashlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import loky
import numpy as np
from filelock import FileLock

from mbrl.envs.dmc import DMControl
from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.resources import cache_folder
from mbrl.runtime.progress import Progress
from mbrl.types import IMAGE

LOOK_VERSION = 1  # Raise this when a change to the renderer changes its frames.
FRAMES_PER_TASK = 2048  # Enough to repay opening a simulator.
MOST_WORKERS = 16  # Each holds a simulator and a batch of frames in memory.


def frames_key(domain: str, task: str, physics: np.ndarray) -> str:
    """What frames show, whichever machine draws them."""
    digest = hashlib.sha256(f"{LOOK_VERSION} {task}".encode() + physics.tobytes())
    return f"{domain}-{digest.hexdigest()[:16]}"


def cached_frames(domain: str, task: str, physics: np.ndarray, size: int) -> np.ndarray:
    """One frame per state, memory-mapped. The file exists only once it is complete."""
    path = cache_folder() / "frames" / f"{frames_key(domain, task, physics)}-{size}px.npy"
    try:
        if not path.exists():
            # A second job waits here, and then finds the file.
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    _write(path, domain, task, physics, size)
        return _open(path)
    except OSError as error:
        raise MbrlError(f"Cannot use {path}: {error}. Set MBRL_CACHE to another folder.") from error


def _open(path: Path) -> np.ndarray:
    try:
        # Copy-on-write, because PyTorch wraps only writable arrays.
        return np.load(path, mmap_mode="c")
    except (ValueError, EOFError) as error:
        raise MbrlError(f"{path} is damaged ({error}). Delete it to render it again.") from error


def _write(path: Path, domain: str, task: str, physics: np.ndarray, size: int) -> None:
    # Plain writes: through a memory map, a full disk would be a crash and not an error.
    with (
        atomic_path(path) as scratch,
        scratch.open("wb") as file,
        closing(_render_in_parallel(domain, task, physics, size)) as batches,
        Progress("render", len(physics), unit="frame") as progress,
    ):
        layout = {"descr": "|u1", "fortran_order": False, "shape": (len(physics), size, size, 3)}
        np.lib.format.write_array_header_1_0(file, layout)
        for frames in batches:
            file.write(frames.data)
            progress.advance(len(frames))


def _render_in_parallel(
    domain: str, task: str, physics: np.ndarray, size: int
) -> Generator[np.ndarray, None, None]:
    render = partial(_render, domain, task, size)
    batches = np.split(physics, range(FRAMES_PER_TASK, len(physics), FRAMES_PER_TASK))
    workers = min(loky.cpu_count(), len(batches), MOST_WORKERS)
    if workers == 1:
        yield from map(render, batches)
        return
    # Processes, because threads share Mesa's one rasteriser. loky's need no `__main__` guard.
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env={"LP_NUM_THREADS": "0"}
    )
    try:
        # Not `map`, which cancels on failure: loky then trips over the cancelled tasks.
        tasks = deque(pool.submit(render, batch) for batch in batches)
        while tasks:
            yield tasks.popleft().result()
    finally:
        pool.shutdown(kill_workers=True)


def _render(domain: str, task: str, size: int, physics: np.ndarray) -> np.ndarray:
    with closing(DMControl(domain, task, image_size=size)) as env:
        return np.stack([env.observe_state(state)[IMAGE] for state in physics])


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
