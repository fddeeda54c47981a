"""HDF5 files. Nothing is read from other files that they link to."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from mbrl.data.files.container import Container, reading

JPEG_START = b"\xff\xd8\xff"
# The default, 1 MiB, is smaller than the chunks that span one block of frames.
CHUNK_CACHE = {"rdcc_nbytes": 256 * 2**20, "rdcc_nslots": 10_007}


@contextmanager
def open_hdf5(path: Path) -> Iterator[Container]:
    container = Container(str(path))

    def walk(group: h5py.Group, prefix: str, above: list[h5py.Group]) -> None:
        # Not `visititems`, which passes over links without a word.
        for name in group:
            is_elsewhere = isinstance(group.get(name, getlink=True), h5py.ExternalLink)
            item = None if is_elsewhere else group.get(name)
            if item is None or item.id.fileno != group.id.fileno:
                container.skipped[prefix + name] = "a link to another file, or to nothing"
            elif isinstance(item, h5py.Group) and item not in above:
                walk(item, f"{prefix}{name}/", [*above, item])
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                visit(prefix + name, item)

    def visit(key: str, item: h5py.Dataset) -> None:
        if item.is_virtual or item.external:
            container.skipped[key] = "stored in other files"
        elif item.shape == () and item.dtype.kind in "biuf":
            container.facts[key] = item[()].item()
        else:
            container.add(key, Hdf5Column(path, key, item))
            if key in container.columns and item.size and not item.id.get_storage_size():
                del container.columns[key]
                container.skipped[key] = f"declared as {item.shape}, but was never written"
            elif _holds_jpegs(item):
                container.skipped.pop(key, None)
                container.columns.pop(key, None)
                container.add(key, JpegColumn(path, key, item))

    with reading(path):
        file = h5py.File(path, "r", **CHUNK_CACHE)
    with file:
        with reading(path):
            walk(file, "", [file])
            for prefix, group in (("", file), ("data/", file.get("data", getlink=True))):
                if group is file or isinstance(group, h5py.HardLink):
                    attributes = file[prefix or "/"].attrs
                    container.facts |= {f"{prefix}{key}": attributes[key] for key in attributes}
        yield container


class Hdf5Column:
    def __init__(self, path: Path, key: str, dataset: h5py.Dataset) -> None:
        self._path, self._key, self._dataset = path, key, dataset
        self.shape, self.dtype = dataset.shape, dataset.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        with reading(self._path, self._key):
            return self._dataset[rows]


class JpegColumn(Hdf5Column):
    """Minari's default for pixels: each row is the bytes of a JPEG file."""

    def __init__(self, path: Path, key: str, dataset: h5py.Dataset) -> None:
        super().__init__(path, key, dataset)
        first = Image.open(io.BytesIO(dataset[0]))
        self.shape = (len(dataset), first.height, first.width, len(first.getbands()))
        self.dtype = np.dtype(np.uint8)

    def __getitem__(self, rows: slice) -> np.ndarray:
        with reading(self._path, self._key):
            files = (Image.open(io.BytesIO(row), formats=["JPEG"]) for row in self._dataset[rows])
            return np.stack([np.asarray(file).reshape(self.shape[1:]) for file in files])


def _holds_jpegs(dataset: h5py.Dataset) -> bool:
    if dataset.ndim == 1 and h5py.check_vlen_dtype(dataset.dtype) == np.uint8:
        return len(dataset) > 0 and dataset[0][:3].tobytes() == JPEG_START
    is_bytes = dataset.ndim == 2 and dataset.dtype == np.uint8 and dataset.size > 0
    return is_bytes and dataset[0, :3].tobytes() == JPEG_START
