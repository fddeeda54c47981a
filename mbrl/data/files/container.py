"""Named arrays whose sizes are known before any is read."""

import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any, Protocol
from zipfile import BadZipFile

import numpy as np

from mbrl.errors import MbrlError

MOST_ROWS = 100_000_000
LARGEST_ROW_BYTES = 64 * 2**20
LARGEST_ARRAY_BYTES = 2**40
LARGEST_TABLE_BYTES = 4 * 2**30  # For actions, rewards and flags, which are held in memory.
# zipfile raises RuntimeError for a damaged flag that claims encryption or an unknown method.
DAMAGE = (
    *(OSError, ValueError, EOFError, RuntimeError, KeyError, TypeError, SyntaxError),
    *(BadZipFile, zlib.error, TokenError),
)


class Column(Protocol):
    """Rows of numbers. Reading them in order is fastest."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass
class Container:
    """One file, or one mapping from Python. Nested keys are joined by "/"."""

    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """What each other key holds instead of rows of numbers. These are never loaded."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Small attributes and scalars."""

    def add(self, key: str, column: Column) -> None:
        if column.dtype.kind in "biuf" and not column.shape:
            return  # A setting, such as a `discount` of 0.99, and not a column.
        if column.dtype.kind not in "biuf":
            self.skipped[key] = f"{column.dtype} {column.shape}, not rows of numbers"
        elif limit := _limit_passed(column):
            self.skipped[key] = f"declared as {column.shape}, past the limit of {limit}"
        else:
            self.columns[key] = column


def row_bytes(column: Column) -> int:
    return math.prod(column.shape[1:]) * column.dtype.itemsize


def _limit_passed(column: Column) -> str | None:
    if column.shape[0] > MOST_ROWS:
        return f"{MOST_ROWS:,} rows"
    if row_bytes(column) > LARGEST_ROW_BYTES:
        return "64 MiB a row"
    return "1 TiB an array" if column.shape[0] * row_bytes(column) > LARGEST_ARRAY_BYTES else None


def from_arrays(name: str, arrays: Mapping[str, Any]) -> Container:
    container = Container(name)

    def add(branch: Mapping[str, Any], prefix: str) -> None:
        for key, value in branch.items():
            if isinstance(value, Mapping):
                add(value, f"{prefix}{key}/")
                continue
            try:
                container.add(f"{prefix}{key}", np.asarray(value))
            except ValueError:
                container.skipped[f"{prefix}{key}"] = "a list of rows that differ in shape"

    add(arrays, "")
    return container


@contextmanager
def reading(name: object, key: str | None = None) -> Iterator[None]:
    """Turn a decoder's complaint into one that names the file."""
    try:
        yield
    except PermissionError as error:
        raise MbrlError(f"Cannot read {name}: {error.strerror}.") from error
    except DAMAGE as error:
        place = f" in {key!r}" if key else ""
        raise MbrlError(f"{name} is truncated or damaged{place}: {error}.") from error
