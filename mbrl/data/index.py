"""Remembering a stored dataset, so that a second start opens none of its source files."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from mbrl.data.columns import CONVERSION_VERSION
from mbrl.data.episodes import STEP_KEYS, Episodes, digest
from mbrl.data.findings import Finding
from mbrl.data.formats import sidecars
from mbrl.data.store import key_of, open_column
from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.resources import cache_folder

PHYSICS = ""  # No observation has this key.


class Index:
    """An entry holds while every file keeps its path, size, inode and times."""

    def __init__(self, files: Sequence[Path], *settings: object) -> None:
        self.files = [each for file in files for each in (file, *sidecars(file))]
        self._stamps = self._stamp()
        key = key_of(CONVERSION_VERSION, self._stamps, settings)
        self.path = cache_folder() / "datasets" / f"{key}.npz"

    def recall(self) -> Episodes | None:
        try:
            with np.load(self.path) as file:
                about, arrays = json.loads(file["about"].tobytes()), dict(file)
        except OSError, ValueError, EOFError, BadZipFile:
            self._let_clock_move_on()
            return None
        columns = {
            key: open_column(stored) if stored else arrays[f"column {key}"]
            for key, stored in about["columns"].items()
        }
        if any(column is None for column in columns.values()):
            return None
        physics, bounds = columns.pop(PHYSICS, None), about["action_bounds"]
        return Episodes(
            columns,  # type: ignore[arg-type]
            **{key: arrays[key] for key in STEP_KEYS},
            **{key: about[key] for key in ("discrete", "format", "origins", "digests")},
            action_bounds=bounds and (tuple(bounds[0]), tuple(bounds[1])),
            physics=physics,
            problems=[Finding(*each) for each in about["problems"]],
        )

    def remember(self, data: Episodes) -> Episodes:
        """`data`, with its digests. A small dataset is quicker to read again than to keep."""
        for was, now in zip(self._stamps, self._stamp(), strict=True):
            if was != now:
                raise MbrlError(f"{was[0]} changed while it was being read.")
        columns = {**data.observation, **({} if data.physics is None else {PHYSICS: data.physics})}
        stored = {k: Path(str(v.filename)).stem for k, v in columns.items() if type(v) is np.memmap}
        if not stored:
            return data
        data = replace(data, digests={k: digest(v) for k, v in data.observation.items()})
        facts = ("discrete", "action_bounds", "format", "origins", "problems", "digests")
        about = {key: getattr(data, key) for key in facts}
        about["columns"] = {key: stored.get(key) for key in columns}
        arrays = {key: getattr(data, key) for key in STEP_KEYS}
        arrays |= {f"column {key}": column for key, column in columns.items() if key not in stored}
        with FileLock(self.path.with_suffix(".lock")), atomic_path(self.path) as partial:
            np.savez(partial, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)
        return data

    def _stamp(self) -> list[tuple[str, int, int, int, int]]:
        states = ((file.absolute(), file.stat()) for file in self.files)
        return [(str(f), s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for f, s in states]

    def _let_clock_move_on(self) -> None:
        """A second write within one tick of the file system's clock would leave no trace."""
        newest = max(stamp[-1] for stamp in self._stamps)
        tick = 0.02 if newest % 10**9 else 2.0
        time.sleep(min(max(tick - (time.time() - newest / 1e9), 0), tick))
