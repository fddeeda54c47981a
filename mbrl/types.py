"""The records and protocols that all layers share. Importing this does not import PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol

import numpy as np
from annotated_types import Ge, Gt, Le
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from torch import Tensor

# Settings with these annotations are checked against their range when they come from a config.
Count = Annotated[int, Ge(1)]
Natural = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Fraction = Annotated[float, Ge(0), Le(1)]

type Observation = dict[str, Tensor]
type Metrics = dict[str, Tensor]
type Bounds = tuple[tuple[float, ...], tuple[float, ...]]

IMAGE = "image"
"""The observation key of uint8 frames, channels last. Every other key holds a float vector."""
STATE = "state"
"""The key of an observation that is one unnamed vector."""
ARRIVAL = "arrival"
"""In several tries at one task: the state that the last action reached, before any reset, and then
a 1 if that ended a try. Only a belief model reads it."""
SUCCESS_KEYS = ("success", "is_success")
"""Where a step's `info` says that the task is done."""


@dataclass(frozen=True)
class ActionSpace:
    """An environment's actions. Continuous ones lie between `bounds`, or else in [-1, 1]."""

    size: int
    discrete: bool = False
    bounds: Bounds | None = None

    @classmethod
    def between(cls, low: ArrayLike, high: ArrayLike) -> ActionSpace:
        # In float32, so that bounds from a file and from an environment compare equal.
        lows, highs = (tuple(np.ravel(each).astype(np.float32).tolist()) for each in (low, high))
        is_unit = set(lows) == {-1} and set(highs) == {1}
        return cls(len(lows), bounds=None if is_unit else (lows, highs))

    @property
    def low(self) -> np.ndarray:
        return np.array(self.bounds[0] if self.bounds else [-1] * self.size, np.float32)

    @property
    def high(self) -> np.ndarray:
        return np.array(self.bounds[1] if self.bounds else [1] * self.size, np.float32)

    def normalise(self, action: ArrayLike) -> np.ndarray:
        """An environment's action, as a one-hot vector or on the scale of [-1, 1]."""
        if self.discrete:
            return (np.arange(self.size) == np.expand_dims(action, -1)).astype(np.float32)
        if self.bounds is None:
            return np.asarray(action, np.float32)
        radius = (self.high - self.low) / 2
        centred = np.asarray(action, np.float32) - (self.low + radius)
        return centred / np.where(radius > 0, radius, 1)

    def restore(self, action: np.ndarray) -> Any:
        """The way back, for one action."""
        if self.discrete:
            return int(action.argmax())
        if self.bounds is None:
            return action
        return (self.low + (action + 1) / 2 * (self.high - self.low)).clip(self.low, self.high)

    def __str__(self) -> str:
        if self.discrete:
            return f"{self.size} discrete actions"
        spans = [f"[{low:.3g}, {high:.3g}]" for low, high in zip(self.low, self.high, strict=True)]
        return f"{self.size} values in {spans[0] if len(set(spans)) == 1 else ', '.join(spans)}"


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

    def __str__(self) -> str:
        seen = (f"{key} {'x'.join(map(str, shape))}" for key, shape in self.observation.items())
        return f"{', '.join(seen)} -> {self.actions}"

    def fits(self, other: Shapes) -> bool:
        """Whether a part made for one can work on the other, with or without terminals."""
        return (self.observation, self.actions) == (other.observation, other.actions)

    @property
    def actions(self) -> ActionSpace:
        return ActionSpace(self.action_size, self.discrete, self.action_bounds)

    @property
    def vector_keys(self) -> list[str]:
        return [key for key in self.observation if key not in (IMAGE, ARRIVAL)]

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


class Stretches(NamedTuple):
    """From one observation to another, `steps` later. Leading shape [B].

    Images are stacks of the newest frames, oldest first: [B, F, H, W, C]. `action` is the first
    step's. `rewards` are each step's, [N, B], and zero past the last.
    """

    observation: Observation
    action: Tensor
    rewards: Tensor
    steps: Tensor
    next_observation: Observation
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
