"""Rendering recorded physics states once, into a cache."""

import hashlib
import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from filelock import FileLock

from mbrl.envs.dmc import DMControl
from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.resources import cache_folder
from mbrl.runtime.progress import Progress
from mbrl.types import IMAGE

LOOK_VERSION = 1  # Raise this when a change to the renderer changes its frames.
MOST_FRAMES_PER_TASK = 2600  # Enough to repay opening a simulator, few enough to stop promptly.
MOST_THREADS = 16  # Beyond this, the threads mostly wait for the interpreter's lock.


def cached_frames(domain: str, task: str, physics: np.ndarray, size: int) -> np.ndarray:
    """One frame per state, memory-mapped. The file exists only once it is complete."""
    key = hashlib.sha256(f"{LOOK_VERSION} {task}".encode() + physics.tobytes()).hexdigest()[:16]
    path = cache_folder() / "frames" / f"{domain}-{size}px-{key}.npy"
    try:
        if not path.exists():
            # A second job waits here, and then finds the file.
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with atomic_path(path) as partial:
                        _render(lambda: DMControl(domain, task, image_size=size), physics, partial)
        # Copy-on-write, because PyTorch wraps only writable arrays.
        return np.load(path, mmap_mode="c")
    except OSError as error:
        raise MbrlError(f"Cannot use {path}: {error}. Set MBRL_CACHE to another folder.") from error
    except (ValueError, EOFError) as error:
        raise MbrlError(f"{path} is damaged ({error}). Delete it to render it again.") from error


def _render(make_env: Callable[[], DMControl], physics: np.ndarray, path: Path) -> None:
    with closing(make_env()) as env:
        frame = env.render()
    header = io.BytesIO()
    layout = {"descr": "|u1", "fortran_order": False, "shape": (len(physics), *frame.shape)}
    np.lib.format.write_array_header_1_0(header, layout)
    path.write_bytes(header.getvalue())

    def render_rows(rows: np.ndarray) -> int:
        # Plain writes: through a memory map, a full disk would be a crash and not an error.
        with closing(make_env()) as env, path.open("rb+") as file:
            file.seek(header.tell() + int(rows[0]) * frame.nbytes)
            for state in physics[rows]:
                file.write(env.observe_state(state)[IMAGE].tobytes())
        return len(rows)

    # Threads run in parallel here, because MuJoCo releases the interpreter's lock as it draws.
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    rounds = -(-len(physics) // (threads * MOST_FRAMES_PER_TASK))
    tasks = np.array_split(np.arange(len(physics)), min(rounds * threads, len(physics)))
    with ThreadPoolExecutor(threads) as pool, Progress("render", len(physics), unit="frame") as bar:
        for count in pool.map(render_rows, tasks):
            bar.advance(count)
