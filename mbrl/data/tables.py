"""A table is the arrays of one file or one group, found by what they are for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mbrl.data.files.container import LARGEST_TABLE_BYTES, Column, Container, row_bytes
from mbrl.errors import MbrlError

# The names under which each role is saved. The first present is used.
NAMES: dict[str, tuple[str, ...]] = {
    "action": ("action", "actions"),
    "reward": ("reward", "rewards"),
    "is_first": ("is_first", "episode_starts", "episode_start"),
    "is_last": (
        *("is_last", "episode_terminals", "timeouts", "timeout"),
        *("truncations", "truncation", "truncated"),
    ),
    "is_terminal": (
        *("is_terminal", "terminal", "terminals", "terminations", "termination", "terminated"),
    ),
    "done": ("done", "dones", "dones_float"),
    "discount": ("discount", "discounts", "masks"),
    "step_type": ("step_type",),
    "physics": ("physics",),
}


class Table:
    """The columns of `container` under `prefix`. `renamed` gives the user's names for roles."""

    def __init__(
        self, container: Container, prefix: str, keys: list[str], renamed: Mapping[Any, Any]
    ) -> None:
        self.container = container
        self.prefix = prefix
        self.keys = keys
        self.name = f"{container.name} ({prefix.rstrip('/')})" if prefix else container.name
        self.is_own = "format_version" in keys
        """Whether mbrl wrote it."""
        # An observation may be named with or without its group.
        self.renamed: dict[str, str] = {
            role: next(
                (each for each in (key, f"obs/{key}", f"observations/{key}") if each in keys), key
            )
            for role, key in renamed.items()
        }

    def key(self, role: str) -> str | None:
        """Under which name this table holds `role`, if it does."""
        if role in self.renamed:
            self.column(self.renamed[role])
            return self.renamed[role]
        key = next((key for key in NAMES.get(role, ()) if key in self.keys), None)
        is_segmentation = key == "masks" and len(self.column(key).shape) > 2
        return None if is_segmentation else key

    def require(self, role: str) -> str:
        if key := self.key(role):
            return key
        raise MbrlError(
            f"{self.name} has an unknown layout: it has no {role!r}. Its keys: {self.listing()}. "
            f"If one of them is the {role}, name it with data.keys.{role}=KEY."
        )

    def holds_numbers(self, key: str) -> bool:
        return self.prefix + key in self.container.columns

    def column(self, key: str) -> Column:
        if cause := self.container.skipped.get(self.prefix + key):
            raise MbrlError(f"{self.name}: {key!r} is {cause}.")
        if not self.holds_numbers(key):
            raise MbrlError(f"{self.name} has no {key!r}. Its keys: {self.listing()}.")
        return self.container.columns[self.prefix + key]

    def length(self, key: str) -> int:
        return self.column(key).shape[0]

    def read(self, key: str) -> np.ndarray:
        """A whole column, as [rows, values]."""
        column = self.column(key)
        if column.shape[0] * row_bytes(column) > LARGEST_TABLE_BYTES:
            raise MbrlError(
                f"{self.name}: {key!r} is declared as {column.shape}, past the limit of 4 GiB."
            )
        return column[:].reshape(column.shape[0], row_bytes(column) // column.dtype.itemsize)

    def read_scalars(self, key: str) -> np.ndarray:
        values = self.read(key)
        if values.shape[1] != 1:
            raise MbrlError(f"{self.name}: {key!r} has {values.shape[1]} values a row, not one.")
        return values[:, 0]

    def starts_blank(self) -> bool:
        """Whether the first row has no action, as when actions lead to their rows."""
        column = self.column(self.require("action"))
        return column.dtype.kind == "f" and not np.nan_to_num(column[:1]).any()

    def listing(self) -> str:
        return ", ".join(self.keys[:30]) + (", ..." if len(self.keys) > 30 else "") or "none"


def first_bad_row(values: np.ndarray) -> int | None:
    """Of the rows that hold NaN or infinity."""
    bad = ~np.isfinite(values).all(tuple(range(1, values.ndim)))
    return int(bad.argmax()) if bad.any() else None
