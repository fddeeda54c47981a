"""What a user can say about their files. configs/data/files.yaml explains each setting."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import Literal, get_args

from mbrl.errors import MbrlError, choose
from mbrl.types import Count

Convention = Literal["led_to", "taken_at"]
Role = Literal[
    "image", "state", "action", "reward", "is_first", "is_last", "is_terminal", "physics"
]


@dataclass(frozen=True)
class Options:
    pixels: bool = True
    proprio: Sequence[str] | Literal["all"] = ()
    image_size: Count | None = None
    keys: Mapping[Role, str | None] = field(default_factory=dict)
    convention: Convention | None = None
    action_shift: Literal[-1, 0, 1] = 0
    time_limit: Count | None = None
    discrete: bool | None = None
    action_bounds: tuple[float | list[float], float | list[float]] | None = None

    def __post_init__(self) -> None:
        for role in self.keys:
            choose("data.keys role", role, dict.fromkeys(get_args(Role)))
        object.__setattr__(self, "keys", {role: key for role, key in self.keys.items() if key})
        if self.convention is not None:
            choose("data.convention", self.convention, dict.fromkeys(get_args(Convention)))
        if self.action_shift not in (-1, 0, 1):
            raise MbrlError(f"data.action_shift={self.action_shift} is not -1, 0 or 1.")
        for key in ("image_size", "time_limit"):
            if (value := getattr(self, key)) is not None and value < 1:
                raise MbrlError(f"data.{key}={value} is not 1 or more.")
        bounds = self.action_bounds
        if bounds is not None and not (isinstance(bounds, Sized) and len(bounds) == 2):
            raise MbrlError(f"data.action_bounds={bounds} is not [low, high].")
        if isinstance(self.proprio, str) and self.proprio != "all":
            raise MbrlError(f"data.proprio is a list of keys, as in [{self.proprio}], or all.")
