"""Running simulators in several processes."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import loky

from mbrl.errors import SimulatorError

MOST_WORKERS = 16  # Each holds a simulator and a batch of frames in memory.
LONGEST_SILENCE = 600  # In seconds. Replaying a long episode to resume is one call.
ONE_THREAD = {"LP_NUM_THREADS": "0", "OMP_NUM_THREADS": "1"}


def in_parallel[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], workers: int | None = None
) -> Generator[Result]:
    """Results in the order of `tasks`. Closing the generator stops the workers."""
    workers = min(workers or min(loky.cpu_count(), MOST_WORKERS), len(tasks))
    if workers <= 1:
        yield from map(work, tasks)
        return
    pool = process_pool(workers)
    try:
        # Not `map`, which cancels on failure: loky then trips over the cancelled tasks.
        futures = deque(pool.submit(work, task) for task in tasks)
        while futures:
            with explaining_death():
                result = futures.popleft().result()
            yield result
    finally:
        pool.shutdown(kill_workers=True)


class Team:
    """Objects that keep their state between calls. If several or `apart`, each has a process."""

    def __init__(self, make: Callable[[], Any], size: int, *, apart: bool = False) -> None:
        self._pools = [process_pool(1) for _ in range(size)] if size > 1 or apart else []
        self._only = None
        try:
            self._only = None if self._pools else make()
            for future in [pool.submit(_adopt, make) for pool in self._pools]:
                _answer(future)
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._pools) or 1

    def ask(self, member: int, method: str, *arguments: Any) -> Callable[[], Any]:
        """Start a call on one member. What comes back waits for the answer."""
        if not self._pools:
            return partial(getattr(self._only, method), *arguments)
        with explaining_death():
            return partial(_answer, self._pools[member].submit(_call, method, *arguments))

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        if self._only is not None:
            self._only.close()


_member: list[Any] = []  # In a team's process, its object.


def _adopt(make: Callable[[], Any]) -> None:
    _member.append(make())


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_member[0], method)(*arguments)


def _answer[Result](future: Future[Result]) -> Result:
    if not wait([future], LONGEST_SILENCE).done:
        raise SimulatorError(f"A simulator's process gave no answer in {LONGEST_SILENCE} s.")
    with explaining_death():
        return future.result()


def process_pool(workers: int) -> loky.ProcessPoolExecutor:
    # Processes, because threads share Mesa's one rasteriser. loky's need no `__main__` guard.
    return loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
    )


@contextmanager
def explaining_death() -> Iterator[None]:
    try:
        yield
    except loky.BrokenProcessPool as error:
        raise SimulatorError(f"A simulator's process died: {error}") from error


def _follow(parent: int) -> None:
    """Leave Ctrl-C and other signals to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
