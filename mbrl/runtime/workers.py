"""Running simulators in several processes."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import loky

from mbrl.errors import MbrlError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_WORKERS = 16  # Each holds a simulator and a batch of frames in memory.
ONE_THREAD = {"LP_NUM_THREADS": "0", "OMP_NUM_THREADS": "1"}


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], workers: int | None = None
) -> Generator[Result, None, None]:
    """Results in the order of `tasks`. Closing the generator stops the workers."""
    workers = min(workers or min(loky.cpu_count(), MOST_WORKERS), len(tasks))
    if workers <= 1:
        yield from map(work, tasks)
        return
    # Processes, because threads share Mesa's one rasteriser. loky's need no `__main__` guard.
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        # Not `map`, which cancels on failure: loky then trips over the cancelled tasks.
        futures = deque(pool.submit(work, task) for task in tasks)
        while futures:
            yield futures.popleft().result()
    except loky.BrokenProcessPool as error:
        raise MbrlError(f"A simulator's process died: {error}") from error
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
