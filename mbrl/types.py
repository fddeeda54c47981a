"""The records and protocols that all layers share. Importing this does not import PyTorch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol, TypeAlias

from annotated_types import Ge, Gt, Le

if TYPE_CHECKING:
    from torch import Tensor

# Settings with these annotations are checked against their range when they come from a config.
Count = Annotated[int, Ge(1)]
Natural = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Fraction = Annotated[float, Ge(0), Le(1)]

Observation: TypeAlias = "dict[str, Tensor]"
Metrics: TypeAlias = "dict[str, Tensor]"
Bounds: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]

IMAGE = "image"
"""The observation key of uint8 frames, channels last. Every other key holds a float vector."""


@dataclass(frozen=True)
class Shapes:
    """What rows hold: each observation's shape, the action's size, and whether any is terminal.

    A `discrete` action is one of `action_size` choices, held as a one-hot vector. A continuous one
    lies in [-1, 1], which stands for `action_bounds` (low, high) if the logs used other units.
    """

    observation: dict[str, tuple[int, ...]]
    action_size: int
    has_terminals: bool = False
    discrete: bool = False
    action_bounds: Bounds | None = None

    @property
    def vector_keys(self) -> list[str]:
        return [key for key in self.observation if key != IMAGE]

    @property
    def vector_size(self) -> int:
        return sum(self.observation[key][0] for key in self.vector_keys)


class Row(NamedTuple):
    """Observation t, with the action and reward that led to it. Leading shape [B]."""

    observation: Observation
    action: Tensor
    reward: Tensor
    is_first: Tensor


class Windows(NamedTuple):
    """Consecutive rows of single episodes. Leading shape [T, B]; `valid` is false on padding."""

    observation: Observation
    action: Tensor
    reward: Tensor
    is_terminal: Tensor
    valid: Tensor


class Transitions(NamedTuple):
    """Steps between feature vectors. Leading shape [B]; `terminal` is 0 at a time limit."""

    state: Tensor
    action: Tensor
    reward: Tensor
    next_state: Tensor
    terminal: Tensor


class Filter(Protocol):
    """Turns the rows of an episode, one at a time, into the features that an actor reads."""

    def initial(self, batch_size: int) -> Tensor: ...

    def step(self, state: Tensor, row: Row) -> Tensor:
        """The state after `row`. Where `row.is_first` is set, the old state is ignored."""

    def features(self, state: Tensor) -> Tensor: ...


class Stateful(Protocol):
    """Anything that a checkpoint holds: nested tensors and plain values only."""

    def state_dict(self) -> Mapping[str, Any]: ...

    def load_state_dict(self, state: Mapping[str, Any], /) -> Any: ...
