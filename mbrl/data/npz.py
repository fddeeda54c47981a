"""Reading `.npz` files from elsewhere: sizes are known before loading, and nothing is unpickled."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from mbrl.errors import MbrlError

LARGEST_ARRAY_BYTES = 8 * 2**30
# zipfile raises RuntimeError for a damaged flag that claims encryption or an unknown method.
DAMAGE = (OSError, ValueError, EOFError, RuntimeError, BadZipFile, zlib.error, TokenError)


class Archive:
    def __init__(self, path: Path, file: ZipFile) -> None:
        self.path = path
        self._file = file
        self.keys = [name.removesuffix(".npy") for name in file.namelist()]

    def layout(self, key: str) -> tuple[tuple[int, ...], np.dtype]:
        """The shape and type that `key` declares."""
        if key not in self.keys:
            raise MbrlError(f"{self.path} has no {key!r}. Its keys: {', '.join(self.keys)}.")
        with self._file.open(f"{key}.npy") as member:
            is_short = npy.read_magic(member) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
            shape, _, dtype = read_header(member)
        if dtype.kind not in "biuf" or not shape:
            raise MbrlError(f"{self.path}: {key!r} is {dtype} {shape}, not rows of numbers.")
        if math.prod(shape) * dtype.itemsize > LARGEST_ARRAY_BYTES:
            raise MbrlError(f"{self.path}: {key!r} declares shape {shape}, past the 8 GiB limit.")
        return shape, dtype

    def read(self, key: str) -> np.ndarray:
        self.layout(key)
        with self._file.open(f"{key}.npy") as member:
            return npy.read_array(member, allow_pickle=False)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        with ZipFile(path) as file:
            yield Archive(path, file)
    except DAMAGE as error:
        raise MbrlError(f"{path} is damaged or not an .npz file: {error}.") from error
