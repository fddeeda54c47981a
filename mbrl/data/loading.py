"""From the paths that a user gives to a dataset."""

import os
from collections.abc import Sequence
from pathlib import Path

from mbrl.data.dreamer import read_dreamer
from mbrl.data.episodes import Episodes
from mbrl.errors import MbrlError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def load_dataset(path: Paths, *, proprio: Sequence[str] = ()) -> Episodes:
    """Read a file, a folder or a list of them. `proprio` names vectors to keep beside the image."""
    paths = [path] if isinstance(path, str | os.PathLike) else path
    files = [file for each in paths for file in _episode_files(Path(each).expanduser())]
    if not files:
        raise MbrlError("The list of data paths is empty.")
    return read_dreamer(list({file.resolve(): file for file in files}.values()), proprio)


def _episode_files(path: Path) -> list[Path]:
    if not path.exists():
        raise MbrlError(f"The data path {path} does not exist.")
    if path.is_file():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*.[nN][pP][zZ]")
        # macOS leaves a hidden ._ file beside each file that it copies.
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise MbrlError(f"The data folder {path} holds no .npz episodes.")
    return files
