"""Tables that grow with the dataset, and so may not fit in memory."""

import math
import shutil
from tempfile import TemporaryFile

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from mbrl.errors import MbrlError
from mbrl.resources import cache_folder

LARGEST_IN_MEMORY = 2**28


def empty_table(rows: int, width: int, device: torch.device | str) -> Tensor:
    if torch.device(device).type != "cpu" or 4 * rows * width <= LARGEST_IN_MEMORY:
        return torch.empty(rows, width, device=device)
    return torch.from_numpy(empty_array((rows, width), np.float32))


def empty_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """A large one maps a nameless file in the cache, so that it can be paged out."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(folder).free):
        raise MbrlError(
            f"A table of {shape[0]:,} rows needs {size / 1e9:,.1f} GB in {folder}, whose disk has "
            f"{free / 1e9:,.1f} GB free. Set MBRL_CACHE to another folder."
        )
    with TemporaryFile(dir=folder) as file:
        return np.memmap(file, dtype, "w+", shape=shape)
