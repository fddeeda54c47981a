"""Dreamer's format, shared by LOMPO and V-D4RL at 64 px: one `.npz` file per episode."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from mbrl.data.episodes import Episodes
from mbrl.data.npz import Archive, open_archive
from mbrl.errors import MbrlError
from mbrl.types import IMAGE

FLAGS = ("is_first", "is_terminal", "terminal", "discount")
ACTION_TOLERANCE = 1e-3  # One step of float16 above 1.


def read_dreamer(files: Sequence[Path], proprio: Sequence[str] = ()) -> Episodes:
    """Everything but the frames is checked first. They are then read into place, in parallel."""
    parts, frame_shapes = zip(*(_read_columns(file, proprio) for file in files), strict=True)
    layouts = [_layout(*pair) for pair in zip(parts, frame_shapes, strict=True)]
    for file, layout in zip(files, layouts, strict=True):
        for key, shape in layout.items():
            if shape != layouts[0][key]:
                raise MbrlError(
                    f"{file}: rows of {key!r} have shape {shape}, "
                    f"but {layouts[0][key]} in {files[0]}."
                )
    data = Episodes.join(parts)
    frames = _allocate_frames(len(data.reward), frame_shapes[0], files[0].parent)
    places = np.split(frames, np.cumsum([len(part.reward) for part in parts])[:-1])
    with ThreadPoolExecutor(min(psutil.cpu_count() or 1, 8)) as pool:
        list(pool.map(_read_frames, files, places))
    return replace(data, observation={IMAGE: frames, **data.observation})


def _read_columns(path: Path, proprio: Sequence[str]) -> tuple[Episodes, tuple[int, ...]]:
    with open_archive(path) as archive:
        shape, dtype = archive.layout(IMAGE)
        if dtype != np.uint8 or len(shape) != 4 or shape[3] not in (1, 3):
            raise MbrlError(
                f"{path}: 'image' is {dtype} {shape}, not uint8 (rows, height, width, 1 or 3)."
            )
        if archive.layout("action")[1].kind != "f":
            raise MbrlError(f"{path}: 'action' holds integers, and actions must be continuous.")
        keys = ["action", "reward", *proprio, *(key for key in FLAGS if key in archive.keys)]
        rows = _common_rows(archive, [IMAGE, *keys])
        columns = {key: archive.read(key)[:rows].reshape(rows, -1).astype("f4") for key in keys}
    for key in {"reward", *FLAGS} & set(columns):
        if columns[key].shape[1] != 1:
            raise MbrlError(f"{path}: {key!r} has {columns[key].shape[1]} values a row, not one.")
        columns[key] = columns[key][:, 0]

    is_first = (np.arange(rows) == 0) | (columns.get("is_first", 0) != 0)
    is_last = np.roll(is_first, -1)
    if (is_first & is_last).any():
        raise MbrlError(f"{path}: 'is_first' marks an episode of one row, which has no transition.")
    # Nothing led to a first row, so recorders leave anything there.
    columns["action"][is_first] = columns["reward"][is_first] = 0
    _check_values(path, columns)
    observation = {key: columns[key] for key in proprio}
    is_terminal = _terminals(columns) & ~is_first
    if (inside := np.flatnonzero(is_terminal & ~is_last)).size:
        raise MbrlError(f"{path}: row {inside[0]} is terminal, but its episode goes on.")
    action = columns["action"].clip(-1, 1)
    return Episodes(observation, action, columns["reward"], is_first, is_terminal), shape[1:]


def _common_rows(archive: Archive, keys: Sequence[str]) -> int:
    lengths = {key: archive.layout(key)[0][0] for key in keys}
    rows = min(lengths.values())
    listing = ", ".join(f"{key} {length}" for key, length in lengths.items())
    # One V-D4RL file has an extra row of flags. An extra image would instead mean that actions
    # are stored beside the frame they were taken at, and cutting it would shift them by a row.
    aligned = len({length for key, length in lengths.items() if key not in FLAGS}) == 1
    if max(lengths.values()) > rows + 1 or not aligned:
        raise MbrlError(f"{archive.path}: the arrays differ in length ({listing}).")
    if rows < 2:
        raise MbrlError(f"{archive.path} has {rows} rows, and so no transition.")
    if max(lengths.values()) > rows:
        warnings.warn(f"{archive.path}: keeping {rows} rows ({listing}).", stacklevel=1)
    return rows


def _check_values(path: Path, columns: dict[str, np.ndarray]) -> None:
    for key, column in columns.items():
        if not np.isfinite(column).all():
            row = np.argwhere(~np.isfinite(column))[0, 0]
            raise MbrlError(f"{path}: {key!r} is not finite in row {row}.")
    if (largest := np.abs(columns["action"]).max()) > 1 + ACTION_TOLERANCE:
        raise MbrlError(f"{path}: 'action' reaches {largest:g} in size, outside [-1, 1].")


def _terminals(columns: dict[str, np.ndarray]) -> np.ndarray:
    for key in ("is_terminal", "terminal"):
        if key in columns:
            return columns[key] != 0
    return columns.get("discount", np.ones_like(columns["reward"])) == 0


def _layout(part: Episodes, frame_shape: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    return {IMAGE: frame_shape, "action": part.action.shape[1:], **part.shapes.observation}


def _allocate_frames(rows: int, shape: tuple[int, ...], folder: Path) -> np.ndarray:
    needed, memory = rows * int(np.prod(shape)), psutil.virtual_memory().total
    if needed > memory:
        raise MbrlError(
            f"{folder}: the frames need {needed / 2**30:.1f} GiB, "
            f"and this machine has {memory / 2**30:.1f} GiB."
        )
    return np.empty((rows, *shape), np.uint8)


def _read_frames(path: Path, place: np.ndarray) -> None:
    with open_archive(path) as archive:
        place[:] = archive.read(IMAGE)[: len(place)]
