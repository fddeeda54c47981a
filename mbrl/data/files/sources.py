"""Finding the files that a user means, and opening each by its content."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from mbrl.data.files.container import Container, from_arrays, reading
from mbrl.data.files.hdf5 import open_hdf5
from mbrl.data.files.npz import open_npz
from mbrl.errors import MbrlError

EXTENSIONS = (".npz", ".hdf5", ".h5", ".hdf")

type Given = str | os.PathLike[str] | Mapping[str, Any]


class Arrays(NamedTuple):
    """Arrays from Python, in place of a file."""

    name: str
    arrays: Mapping[str, Any]


type Source = Path | Arrays


def find_sources(given: Given | Sequence[Given]) -> list[Source]:
    """In the order given, and by name within a folder. A file named twice counts once."""
    items = [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
    if not items:
        raise MbrlError("The list of data paths is empty.")
    found: dict[object, Source] = {}
    for index, item in enumerate(items):
        if isinstance(item, Mapping):
            found[index] = Arrays(f"arrays[{index}]" if len(items) > 1 else "arrays", item)
        else:
            for file in _files(Path(item).expanduser()):
                found.setdefault(file.resolve(), file)
    return list(found.values())


def open_source(source: Source) -> AbstractContextManager[Container]:
    if isinstance(source, Arrays):
        return nullcontext(from_arrays(*source))
    with reading(source), source.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"PK"):
        return open_npz(source)
    if h5py.is_hdf5(source):
        return open_hdf5(source)
    if start.startswith(b"version https://git-lfs"):
        raise MbrlError(f"{source} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    raise MbrlError(f"{source} is {'neither an .npz nor an HDF5 file' if start else 'empty'}.")


def natural_order(name: object) -> list[str | int]:
    """A sort key under which episode_2 comes before episode_10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise MbrlError(f"The data path {path} does not exist.")
    if not path.is_dir():
        return [path]
    if files := sorted(walk(path, EXTENSIONS), key=natural_order):
        return files
    raise MbrlError(f"The data folder {path} holds no .npz or HDF5 ({', '.join(EXTENSIONS[1:])}).")


def walk(folder: Path, extensions: Sequence[str], seen: set[Path] | None = None) -> Iterator[Path]:
    """The files of those kinds, at any depth."""
    seen = set() if seen is None else seen
    seen.add(folder.resolve())
    with reading(folder):
        entries = list(folder.iterdir())
    for entry in entries:
        # macOS leaves a hidden ._ file beside each file that it copies.
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from () if entry.resolve() in seen else walk(entry, extensions, seen)
        elif entry.suffix.lower() in extensions:
            if not entry.exists():
                raise MbrlError(f"{entry} is a link to a file that does not exist.")
            yield entry
