"""A dataset: episodes end to end, as NumPy columns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mbrl.types import Shapes


@dataclass(frozen=True, repr=False, eq=False)
class Episodes:
    """Row t holds observation t, and the action and reward that led to it.

    An episode's first row has a zero action and reward. Its last row is terminal only if the
    task itself ended there: a time limit is last, and not terminal.
    """

    observation: dict[str, np.ndarray]
    action: np.ndarray
    reward: np.ndarray
    is_first: np.ndarray
    is_terminal: np.ndarray
    rendered_from: str | None = None
    """Stands for simulated observations in the fingerprint, since renderers differ slightly."""

    @classmethod
    def join(cls, parts: Sequence["Episodes"]) -> Self:
        keys = parts[0].observation
        return cls(
            {key: np.concatenate([part.observation[key] for part in parts]) for key in keys},
            np.concatenate([part.action for part in parts]),
            np.concatenate([part.reward for part in parts]),
            np.concatenate([part.is_first for part in parts]),
            np.concatenate([part.is_terminal for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __repr__(self) -> str:
        return (
            f"{len(self):,} episodes, {self.transitions:,} transitions, "
            f"mean return {self.returns.mean():.3f}"
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(self.is_first)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Rows in each episode: one more than its transitions."""
        return np.diff(self.starts, append=len(self.is_first))

    @property
    def is_last(self) -> np.ndarray:
        return np.roll(self.is_first, -1)

    @property
    def transitions(self) -> int:
        return len(self.is_first) - len(self)

    @property
    def returns(self) -> np.ndarray:
        return np.add.reduceat(self.reward.astype(np.float64), self.starts)

    @property
    def shapes(self) -> Shapes:
        observation = {key: column.shape[1:] for key, column in self.observation.items()}
        return Shapes(observation, self.action.shape[1], bool(self.is_terminal.any()))

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the contents, whatever files they came from."""
        digest = hashlib.sha256(repr((self.shapes.observation, self.rendered_from)).encode())
        logged = [] if self.rendered_from else self.observation.values()
        for column in (*logged, self.action, self.reward, self.is_first, self.is_terminal):
            digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "episodes": len(self),
            "transitions": self.transitions,
            "return_mean": float(self.returns.mean()),
        }
