"""Meta-RL's view of a dataset: each episode is a trajectory of several tries at one task."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from mbrl.data.episodes import STEP_KEYS, Episodes
from mbrl.errors import MbrlError
from mbrl.types import ARRIVAL, STATE


class Trajectories[Array](NamedTuple):
    """Leading shape [M, T], except for `task`, which is [M, G]. Step t acts on `state`."""

    task: Array
    state: Array
    action: Array
    reward: Array
    arrival: Array
    """The state reached, before any reset, and then a 1 if that ended a try."""
    ends_value: Array
    """Where a learner may stop bootstrapping, although the try goes on: at a goal."""
    is_jump: Array
    """Where `state` is the last try's end, because the log lacks the new start."""

    @property
    def reached(self) -> Array:
        arrival: Any = self.arrival
        return arrival[..., :-1]

    def map[Other](self, function: Callable[[Array], Other]) -> Trajectories[Other]:
        return Trajectories(*map(function, self))

    def take(self, rows: Any) -> Trajectories[Array]:
        return self.map(itemgetter(rows))  # type: ignore[arg-type]


Logged = Trajectories[np.ndarray]


def join(parts: Sequence[Logged]) -> Logged:
    return Trajectories(*map(np.concatenate, zip(*parts, strict=True)))


def tries_of(data: Logged) -> tuple[int, int]:
    """The steps in a try, and the tries in a trajectory."""
    horizon = int(data.arrival[0, :, -1].argmax()) + 1
    return horizon, data.reward.shape[1] // horizon


def layout_of(data: Logged) -> str:
    horizon, tries = tries_of(data)
    return (
        f"{tries} tries of {horizon} steps, states of {data.state.shape[2]}, "
        f"actions of {data.action.shape[2]} and goals of {data.task.shape[1]}"
    )


def to_episodes(parts: Iterable[Logged], count: int, *, discrete: bool, **facts: Any) -> Episodes:
    """Of `count` trajectories, which come a part at a time."""
    columns: dict[str, np.ndarray] = {}
    done = 0
    for part in parts:
        for name, values in _rows(part).items():
            if name not in columns:
                columns[name] = np.empty((count, *values.shape[1:]), values.dtype)
            columns[name][done : done + len(values)] = values
        done += len(part.task)
    flat = {name: column.reshape(-1, *column.shape[2:]) for name, column in columns.items()}
    observation = {key: flat.pop(key) for key in (STATE, ARRIVAL)}
    facts |= {key: flat.pop(key) for key in STEP_KEYS}
    return Episodes(observation, discrete=discrete, extras=flat, **facts)


def _rows(data: Logged) -> dict[str, np.ndarray]:
    """In the row convention. Leading shape [M, T + 1]."""

    def after(first: np.ndarray, column: np.ndarray) -> np.ndarray:
        return np.concatenate([first, column], 1)

    led_to = {name: getattr(data, name) for name in ("action", "reward", "ends_value", "is_jump")}
    rows = {name: after(np.zeros_like(column[:, :1]), column) for name, column in led_to.items()}
    is_first = np.zeros_like(rows["is_jump"])
    is_first[:, 0] = True
    return rows | {
        STATE: after(data.state, data.reached[:, -1:]),
        ARRIVAL: after(np.pad(data.state[:, :1], ((0, 0), (0, 0), (0, 1))), data.arrival),
        "is_first": is_first,
        "is_terminal": np.zeros_like(is_first),
        "task": data.task[:, None].repeat(is_first.shape[1], 1),
    }


def from_episodes(data: Episodes) -> Logged:
    if "task" not in data.extras:
        raise MbrlError(
            f"This data ({data.format}) does not say which task each episode is from. Meta-RL "
            "needs a folder for each task, as BOReL writes them."
        )

    def split(column: Any) -> np.ndarray:
        return np.asarray(column).reshape(len(data), -1, *column.shape[1:])

    marks = data.extras["ends_value"], data.extras["is_jump"]
    led_to = (data.action, data.reward, data.observation[ARRIVAL], *marks)
    state = split(data.observation[STATE])[:, :-1]
    return Trajectories(
        split(data.extras["task"])[:, 0], state, *(split(column)[:, 1:] for column in led_to)
    )
