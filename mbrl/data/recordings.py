"""Episodes kept as physics states: small to store, and renderable at any size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from mbrl.data.episodes import Episodes
from mbrl.data.files.container import reading
from mbrl.data.logs import FORMAT_VERSION
from mbrl.errors import MbrlError
from mbrl.files import atomic_path


@dataclass(frozen=True)
class Recording:
    """Episodes end to end, in the row convention of `Episodes`."""

    physics: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    is_first: np.ndarray
    is_terminal: np.ndarray

    @classmethod
    def join(cls, episodes: Sequence[Mapping[str, np.ndarray]]) -> Self:
        return cls(*(np.concatenate([e[field.name] for e in episodes]) for field in fields(cls)))

    @classmethod
    def of(cls, data: Episodes) -> Self:
        return cls(*(np.asarray(getattr(data, field.name)) for field in fields(cls)))

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path), np.load(path) as file:
            if file["format_version"] > FORMAT_VERSION:
                raise MbrlError(f"{path} is in a newer format than this version of mbrl reads.")
            return cls(*(file[field.name] for field in fields(cls)))

    def save(self, path: Path) -> None:
        with atomic_path(path) as partial:
            np.savez_compressed(partial, format_version=FORMAT_VERSION, **vars(self))

    def episodes(self) -> Episodes:
        """With no observations yet."""
        return Episodes({}, **vars(self))
