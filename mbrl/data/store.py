"""Large columns as memory-mapped files in the cache. A file exists only once it is complete."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.resources import cache_folder

type Put = Callable[[int, np.ndarray], None]
"""Writes a block of rows from a row number on. Threads may call it at once."""


def key_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def stored_column(
    key: str, shape: tuple[int, ...], dtype: DTypeLike, fill: Callable[[Put], None]
) -> np.memmap:
    """The column kept under `key`, read-only. If there is none, `fill` makes it."""
    path = _path(key)
    try:
        if (column := open_column(key)) is None:
            # A second job waits here, and then finds the file.
            with FileLock(path.with_suffix(".lock")):
                if (column := open_column(key)) is None:
                    _write(path, shape, np.dtype(dtype), fill)
                    column = np.load(path, mmap_mode="r")
    except OSError as error:
        raise MbrlError(f"Cannot use {path}: {error}. Set MBRL_CACHE to another folder.") from error
    return column


def open_column(key: str) -> np.memmap | None:
    """A file that was deleted or cut short is simply made again."""
    try:
        return np.load(_path(key), mmap_mode="r")
    except FileNotFoundError, NotADirectoryError, ValueError, EOFError:
        return None


def _path(key: str) -> Path:
    return cache_folder() / "columns" / f"{key}.npy"


def _write(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, fill: Callable[[Put], None]
) -> None:
    row_bytes = math.prod(shape[1:]) * dtype.itemsize
    # Plain writes: through a memory map, a full disk would be a crash and not an error.
    with atomic_path(path) as partial, partial.open("wb", buffering=0) as file:
        needed, free = shape[0] * row_bytes, shutil.disk_usage(path.parent).free
        if needed > free:
            raise MbrlError(
                f"The cache in {cache_folder()} needs {needed / 1e9:,.1f} GB more, and its disk "
                f"has {free / 1e9:,.1f} GB free. Set MBRL_CACHE to another folder."
            )
        layout = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
        npy.write_array_header_1_0(file, layout)
        start = file.tell()

        def put(row: int, block: np.ndarray) -> None:
            left = np.ascontiguousarray(block, dtype).data.cast("B")
            end = start + row * row_bytes + len(left)
            while left:
                left = left[os.pwrite(file.fileno(), left, end - len(left)) :]

        fill(put)
