"""Tables that grow with the dataset, and so may not fit in memory."""

import shutil
from tempfile import TemporaryFile

import numpy as np
import torch
from torch import Tensor

from mbrl.errors import MbrlError
from mbrl.resources import cache_folder

LARGEST_IN_MEMORY = 2**28


def empty_table(rows: int, width: int, device: torch.device | str) -> Tensor:
    """float32. A large one on the CPU maps a nameless file in the cache, which can be paged out."""
    size = 4 * rows * width
    if torch.device(device).type != "cpu" or size <= LARGEST_IN_MEMORY:
        return torch.empty(rows, width, device=device)
    (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(folder).free):
        raise MbrlError(
            f"A table of {rows:,} rows needs {size / 1e9:,.1f} GB in {folder}, whose disk has "
            f"{free / 1e9:,.1f} GB free. Set MBRL_CACHE to another folder."
        )
    with TemporaryFile(dir=folder) as file:
        return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=(rows, width)))
