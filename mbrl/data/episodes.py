"""A dataset: episodes end to end, as NumPy columns."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mbrl.data.findings import Finding
from mbrl.errors import MbrlError
from mbrl.types import Bounds, Shapes

STEP_KEYS = ("action", "reward", "is_first", "is_terminal")
HASHED_BYTES = 2**24


class RowView:
    """Some rows of a column that may be too large to copy. Indexing reads them."""

    def __init__(self, column: np.ndarray | RowView, rows: np.ndarray) -> None:
        self.base: np.ndarray = column.base if isinstance(column, RowView) else column
        self.rows: np.ndarray = column.rows[rows] if isinstance(column, RowView) else rows
        self.shape: tuple[int, ...] = (len(rows), *self.base.shape[1:])
        self.dtype: np.dtype = self.base.dtype

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> np.ndarray:
        rows, *rest = rows if isinstance(rows, tuple) else (rows,)
        return self.base[(self.rows[rows], *rest)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True, repr=False, eq=False)
class Episodes:
    """Row t holds observation t, and the action and reward that led to it.

    An episode's first row has a zero action and reward. Its last row is terminal only if the
    task itself ended there: a time limit is last, and not terminal. Actions are as `Shapes` says.
    """

    observation: Mapping[str, np.ndarray | RowView]
    action: np.ndarray
    reward: np.ndarray
    is_first: np.ndarray
    is_terminal: np.ndarray
    discrete: bool = False
    action_bounds: Bounds | None = None
    physics: np.ndarray | RowView | None = None
    """The simulator's state in each row, if it was logged. No model sees it."""
    format: str = "arrays"
    origins: Sequence[str] = ()
    """The file that each episode came from."""
    problems: Sequence[Finding] = ()
    digests: Mapping[str, str] = field(default_factory=dict)
    """Stand for observations in the fingerprint: stored ones are slow to hash, and rendered ones
    differ slightly between machines."""
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    """More columns that no policy sees, such as meta-RL's task."""

    @classmethod
    def join(cls, parts: Sequence[Episodes]) -> Self:
        """In memory. To pool files, give them all to `load_dataset`."""
        first = parts[0]
        physics = [np.asarray(part.physics) for part in parts if part.physics is not None]
        return cls(
            {
                k: np.concatenate([part.observation[k][:] for part in parts])
                for k in first.observation
            },
            np.concatenate([part.action for part in parts]),
            np.concatenate([part.reward for part in parts]),
            np.concatenate([part.is_first for part in parts]),
            np.concatenate([part.is_terminal for part in parts]),
            first.discrete,
            first.action_bounds,
            np.concatenate(physics) if len(physics) == len(parts) else None,
            extras={k: np.concatenate([part.extras[k] for part in parts]) for k in first.extras},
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
        ends = bool(self.is_terminal.any())
        return Shapes(observation, self.action.shape[1], ends, self.discrete, self.action_bounds)

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the contents, whatever files they came from."""
        seen = [self.digests.get(key) or digest(column) for key, column in self.observation.items()]
        return hashlib.sha256(repr((self.shapes, *seen, *self._step_digests)).encode()).hexdigest()

    @property
    def steps_fingerprint(self) -> str:
        """Of all but the observations, so it is the same for the same logs at any image size."""
        return hashlib.sha256(repr(self._step_digests).encode()).hexdigest()

    @cached_property
    def _step_digests(self) -> list[str]:
        columns = (self.action, self.reward, self.is_first, self.is_terminal)
        return [digest(column) for column in (*columns, *self.extras.values())]

    def summary(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "steps_fingerprint": self.steps_fingerprint,
            "episodes": len(self),
            "transitions": self.transitions,
            "return_mean": float(self.returns.mean()),
        }

    def rows_of(self, episode: int) -> slice:
        return slice(self.starts[episode], self.starts[episode] + self.lengths[episode])

    def describe(self, episode: int) -> str:
        return f"episode {episode}" + (f" in {self.origins[episode]}" if self.origins else "")

    def select(self, episodes: Sequence[int] | np.ndarray) -> Self:
        """These episodes, in this order. Observations are not copied."""
        chosen = np.asarray(episodes, np.intp)
        lengths = self.lengths[chosen]
        offsets = self.starts[chosen] - (lengths.cumsum() - lengths)
        rows = np.arange(lengths.sum()) + offsets.repeat(lengths)
        return replace(
            self,
            observation={key: RowView(column, rows) for key, column in self.observation.items()},
            action=self.action[rows],
            reward=self.reward[rows],
            is_first=self.is_first[rows],
            is_terminal=self.is_terminal[rows],
            physics=None if self.physics is None else RowView(self.physics, rows),
            origins=[self.origins[each] for each in chosen] if self.origins else (),
            digests={key: known + digest(chosen) for key, known in self.digests.items()},
            extras={key: column[rows] for key, column in self.extras.items()},
        )

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """Episodes to learn from, and about `share` of them held out: at least one of each."""
        if len(self) < 2 or not 0 < share < 1:
            raise MbrlError(
                f"Cannot hold out {share:g} of {len(self)} episodes: data.validation needs two or "
                "more episodes, and a share between 0 and 1."
            )
        count = min(max(round(share * len(self)), 1), len(self) - 1)
        order = np.random.default_rng(seed).permutation(len(self))
        return self.select(np.sort(order[count:])), self.select(np.sort(order[:count]))


def digest(column: np.ndarray | RowView) -> str:
    hashed = hashlib.sha256()
    size = max(HASHED_BYTES // max(column[:1].nbytes, 1), 1)
    for start in range(0, len(column), size):
        hashed.update(np.ascontiguousarray(column[start : start + size]).data)
    return hashed.hexdigest()
