"""From images as people save them to single uint8 frames, channels last."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mbrl.data.files.container import Column
from mbrl.errors import MbrlError
from mbrl.visuals.frames import resize

PROBED_ROWS, MOST_PROBED_ROWS = 64, 4096
FLOAT_RANGES = ((0, 1), (-0.5, 0.5), (-1, 1), (0, 255))
RANGE_SLACK = 1e-3


@dataclass(frozen=True)
class ImageLayout:
    """How one array's rows hold frames. `channels` picks the newest frame of a stack."""

    stored: tuple[int, ...]
    channels: tuple[int, int]
    side: int | None

    @classmethod
    def of(cls, column: Column, name: str, side: int | None) -> Self:
        if not 3 <= len(column.shape) <= 5 or not all(column.shape[1:]):
            raise MbrlError(f"{name} has shape {column.shape}, which is not that of images.")
        # Only rows that differ show how a stack is ordered, and a scene may be still at first.
        for start in range(0, min(column.shape[0], MOST_PROBED_ROWS), PROBED_ROWS):
            probe = _channels_last(column[start : start + PROBED_ROWS + 1])
            if (probe[1:] != probe[:-1]).any():
                break
        return cls(probe.shape[1:], _newest_frame(probe, name), side)

    @property
    def shape(self) -> tuple[int, ...]:
        height, width = (self.side, self.side) if self.side else self.stored[:2]
        return height, width, self.channels[1] - self.channels[0]

    def convert(self, rows: np.ndarray, span: tuple[float, float], name: str) -> np.ndarray:
        frames = _channels_last(rows)[..., slice(*self.channels)]
        if frames.dtype != np.uint8:
            if not _lies_in(frames, span):
                raise MbrlError(f"{name} has values outside {list(span)}.")
            frames = np.rint(_levels(frames, span)).clip(0, 255).astype(np.uint8)
        return resize(frames, self.side) if self.side else frames


def value_range(column: Column, name: str) -> tuple[float, float]:
    """What stands for black and white: of the usual ranges, the one that gives whole levels."""
    if column.dtype.kind != "f":
        return (0, 1) if column.dtype.kind == "b" else (0, 255)
    ends, probe = [], column[:0]
    for start in range(0, column.shape[0], PROBED_ROWS):
        block = column[start : start + PROBED_ROWS]
        ends += [block.min(), block.max()]
        probe = probe if probe.size and np.ptp(probe) else block
    if not np.isfinite(ends).all():
        raise MbrlError(f"{name} is not finite.")
    if not (spans := [span for span in FLOAT_RANGES if _lies_in(np.array(ends), span)]):
        raise MbrlError(
            f"{name} runs from {min(ends):g} to {max(ends):g}. Float images must lie in "
            f"{', '.join(str(list(span)) for span in FLOAT_RANGES)}."
        )
    for span in spans:
        levels = _levels(probe, span)
        whole = np.rint(levels)
        # The bright half of [-1, 1], read as [0, 1], gives whole levels too, but only odd ones.
        is_stretched = (whole % 2 == 1).all() and np.ptp(whole) > 0
        if np.abs(levels - whole).max() < 0.15 and not is_stretched:  # float16 is off by 0.07.
            return span
    return spans[0]


def _lies_in(values: np.ndarray, span: tuple[float, float]) -> bool:
    return bool(values.min() >= span[0] - RANGE_SLACK and values.max() <= span[1] + RANGE_SLACK)


def _levels(values: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    return (values.astype(np.float32) - span[0]) * (255 / (span[1] - span[0]))


def _channels_last(rows: np.ndarray) -> np.ndarray:
    """[N, H, W, C], with the frames of a stack side by side in C."""
    if rows.ndim == 3:
        return rows[..., None]
    first, middle, last = rows.shape[-3:]
    if first != middle and (middle == last or first < last):
        rows = np.moveaxis(rows, -3, -1)
    if rows.ndim == 5:
        rows = np.moveaxis(rows, 1, -2)
        return rows.reshape(*rows.shape[:3], -1)
    return rows


def _newest_frame(probe: np.ndarray, name: str) -> tuple[int, int]:
    """A stack shows itself by repeating each frame in the next row, one place along."""
    count = probe.shape[-1]
    changes = (probe[1:] != probe[:-1]).any((1, 2, 3))
    after, before = probe[1:][changes], probe[:-1][changes]
    for size in (3, 1):
        if count <= size or count % size or not changes.any():
            continue
        # Not in every row, because a stack starts afresh with each episode.
        if (after[..., :-size] == before[..., size:]).all((1, 2, 3)).mean() > 0.5:
            return count - size, count
        if (after[..., size:] == before[..., :-size]).all((1, 2, 3)).mean() > 0.5:
            return 0, size
    if count in (1, 3):
        return 0, count
    if count == 4 and np.ptp(probe[..., 3]) == 0 and (probe[..., 0] != probe[..., 3]).any():
        return 0, 3  # RGBA
    if not changes.any():
        return count - (1 if count % 3 else 3), count
    raise MbrlError(
        f"{name} has {count} channels, which are not grey, RGB, RGBA or a stack of consecutive "
        "frames."
    )
