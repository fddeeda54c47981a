"""A progress bar on a terminal, and plain lines in a log."""

import sys
import time
from contextlib import suppress
from types import TracebackType
from typing import Self

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30.0


def say(message: str) -> None:
    """Print a line without breaking a bar."""
    # In `train | tee log`, Ctrl-C stops the reader too, and the checkpoint is still to be written.
    with suppress(BrokenPipeError):
        tqdm.write(message)
        sys.stdout.flush()


class Progress:
    """Shows the count, the rate and the time left."""

    def __init__(self, label: str, total: int, done: int = 0, unit: str = "update") -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done = self._done_at_start = done
        self._started = self._last_line = time.monotonic()
        self._bar = tqdm(desc=label, total=total, initial=done, unit=unit, disable=None)

    def advance(self, count: int = 1, note: str = "") -> None:
        self._bar.set_postfix_str(note, refresh=False)
        self.done += count
        self._bar.update(count)
        now = time.monotonic()
        due = self.done == self.total or now - self._last_line >= SECONDS_BETWEEN_LINES
        if self._bar.disable and due:
            self._last_line = now
            rate = (self.done - self._done_at_start) / max(now - self._started, 1e-9)
            left = tqdm.format_interval((self.total - self.done) / rate)
            facts = [f"{self.done:,}/{self.total:,}", f"{rate:.4g} {self.unit}s/s", f"{left} left"]
            say(f"{self.label}: {', '.join(filter(None, [*facts, note]))}")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._bar.close()
