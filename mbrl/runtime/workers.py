"""Running simulators in several processes."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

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
    pool = _pool(workers)
    try:
        # Not `map`, which cancels on failure: loky then trips over the cancelled tasks.
        futures = deque(pool.submit(work, task) for task in tasks)
        while futures:
            with _explaining_death():
                result = futures.popleft().result()
            yield result
    finally:
        pool.shutdown(kill_workers=True)


class Team:
    """Objects that keep their state between calls, each in a process of its own if several."""

    def __init__(self, make: Callable[[], Any], size: int) -> None:
        self._pools = [_pool(1) for _ in range(size)] if size > 1 else []
        self._only = None if self._pools else make()
        with _explaining_death():
            for future in [pool.submit(_adopt, make) for pool in self._pools]:
                future.result()

    def call(self, method: str, arguments: Mapping[int, Any]) -> list[Any]:
        """Call the members that `arguments` names, all at once, each with its own argument."""
        if not self._pools:
            return [getattr(self._only, method)(argument) for argument in arguments.values()]
        with _explaining_death():
            futures = [
                self._pools[at].submit(_call, method, each) for at, each in arguments.items()
            ]
            return [future.result() for future in futures]

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        if self._only is not None:
            self._only.close()


_member: list[Any] = []  # In a team's process, its object.


def _adopt(make: Callable[[], Any]) -> None:
    _member.append(make())


def _call(method: str, argument: Any) -> Any:
    return getattr(_member[0], method)(argument)


def _pool(workers: int) -> loky.ProcessPoolExecutor:
    # Processes, because threads share Mesa's one rasteriser. loky's need no `__main__` guard.
    return loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
    )


@contextmanager
def _explaining_death() -> Iterator[None]:
    try:
        yield
    except loky.BrokenProcessPool as error:
        raise MbrlError(f"A simulator's process died: {error}") from error


def _follow(parent: int) -> None:
    """Leave Ctrl-C and SIGTERM to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
