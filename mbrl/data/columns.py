"""Reading the observations of many logs into one column each: in memory if small, else stored."""

import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from loky import cpu_count

from mbrl.data.episodes import digest
from mbrl.data.files.container import Container, reading
from mbrl.data.files.sources import Source, open_source
from mbrl.data.logs import Log
from mbrl.data.store import Put, key_of, stored_column
from mbrl.errors import MbrlError
from mbrl.runtime.progress import Progress
from mbrl.types import IMAGE

CONVERSION_VERSION = 1  # Raise this when a change to the readers changes what they give.
LARGEST_IN_MEMORY = 2**25
MOST_THREADS = 16


class UnreadableError(MbrlError):
    """Observations that could not be read, and why not. The message is the first cause."""

    def __init__(self, failures: Sequence[tuple[Sequence[Log], MbrlError]]) -> None:
        super().__init__(str(failures[0][1]))
        self.failures = failures


class ColumnReader:
    def __init__(self, logs: Sequence[Log]) -> None:
        self.logs = logs
        self.by_source = [list(group) for _, group in groupby(logs, lambda log: id(log.source))]
        counts = [sum(len(log.reward) for log in group) for group in self.by_source]
        self.rows, self.offsets = sum(counts), np.cumsum([0, *counts[:-1]]).tolist()
        self.threads = min(cpu_count(), MOST_THREADS)

    def read(self, name: str) -> np.ndarray:
        shape = (self.rows, *self.logs[0].shapes[name])
        dtype = np.dtype(np.uint8 if name == IMAGE else np.float32)
        if math.prod(shape) * dtype.itemsize > LARGEST_IN_MEMORY:
            return stored_column(self._key(name), shape, dtype, lambda put: self._store(name, put))
        column = np.empty(shape, dtype)
        self._fill(name, lambda row, block: np.copyto(column[row : row + len(block)], block))
        return column

    def _key(self, name: str) -> str:
        """Of the files' content and what is taken from it, and not of their names."""
        taken = [
            (log.prefix, log.observations[name], log.images, *map(digest, log.plan[:2]))
            for log in self.logs
        ]
        return key_of(CONVERSION_VERSION, name == IMAGE, self._contents, taken)

    @cached_property
    def _contents(self) -> list[str]:
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(_content, [group[0].source for group in self.by_source]))

    def _store(self, name: str, put: Put) -> None:
        with Progress(f"store {name}", self.rows, unit="row") as progress:

            def put_and_count(row: int, block: np.ndarray) -> None:
                put(row, block)
                progress.advance(len(block))

            self._fill(name, put_and_count)

    def _fill(self, name: str, put: Put) -> None:
        def copy(logs: Sequence[Log], row: int) -> MbrlError | None:
            try:
                with open_source(logs[0].source) as container:
                    for log in logs:
                        for block in log.blocks(container, name):
                            put(row, block)
                            row += len(block)
            except MbrlError as error:
                return error
            return None

        # Threads, because decompressing, resizing and writing all release the interpreter's lock.
        with ThreadPoolExecutor(self.threads) as pool:
            outcomes = zip(
                self.by_source, pool.map(copy, self.by_source, self.offsets), strict=True
            )
            if failures := [(logs, error) for logs, error in outcomes if error]:
                raise UnreadableError(failures)


def _content(source: Source) -> str:
    if isinstance(source, Path):
        with reading(source), source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    with open_source(source) as container:
        return _content_of_arrays(container)


def _content_of_arrays(container: Container) -> str:
    return key_of([(k, v.shape, v.dtype, digest(v[:])) for k, v in container.columns.items()])
