"""`.npz` files, a block of rows at a time. Nothing is unpickled."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from mbrl.data.files.container import LARGEST_TABLE_BYTES, Container, reading, row_bytes
from mbrl.errors import MbrlError

DRAIN_BYTES = 2**24


@contextmanager
def open_npz(path: Path) -> Iterator[Container]:
    container = Container(str(path))
    with ExitStack() as stack:
        with reading(path):
            archive = stack.enter_context(ZipFile(path))
        columns = []
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            if key == member.filename:
                container.skipped[key] = "not an array"
                continue
            with reading(path, key):
                columns.append(NpzColumn(path, key, stack.enter_context(archive.open(member))))
            container.add(key, columns[-1])
            if key in container.columns:
                columns[-1].check_size(member.file_size)
        yield container
        for column in columns:
            column.verify()


class NpzColumn:
    def __init__(self, path: Path, key: str, stream: IO[bytes]) -> None:
        self._path, self._key, self._stream = path, key, stream
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        self.shape, self._is_fortran, self.dtype = read_header(stream)
        self._start = stream.tell()
        self._was_read = False

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self._is_fortran:
            return self._whole_fortran_array[rows]
        start, stop, _ = rows.indices(self.shape[0])
        shape = (stop - start, *self.shape[1:])
        return self._read(start * row_bytes(self), math.prod(shape)).reshape(shape)

    def check_size(self, stored_bytes: int) -> None:
        if self._start + self.shape[0] * row_bytes(self) > stored_bytes:
            raise MbrlError(
                f"{self._path} is truncated or damaged in {self._key!r}: it declares shape "
                f"{self.shape}, but holds {stored_bytes:,} bytes."
            )

    def verify(self) -> None:
        """zipfile compares a checksum only on reaching the end of what it covers."""
        with reading(self._path, self._key):
            while self._was_read and self._stream.read(DRAIN_BYTES):
                pass

    @cached_property
    def _whole_fortran_array(self) -> np.ndarray:
        if self.shape[0] * row_bytes(self) > LARGEST_TABLE_BYTES:
            raise MbrlError(
                f"{self._path}: {self._key!r} is in Fortran order, and past that order's limit "
                "of 4 GiB. Save np.ascontiguousarray of it."
            )
        return self._read(0, math.prod(self.shape)).reshape(self.shape, order="F")

    def _read(self, offset: int, count: int) -> np.ndarray:
        self._was_read = True
        with reading(self._path, self._key):
            self._stream.seek(self._start + offset)
            return np.frombuffer(self._stream.read(count * self.dtype.itemsize), self.dtype, count)
