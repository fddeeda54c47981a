"""Choosing the device, and the fastest precision that it computes natively."""

import os
import re
from functools import cache

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from mbrl.errors import MbrlError, choose
from mbrl.runtime.parallel import is_launched

PRECISIONS = {"auto": None} | {x: getattr(torch, x) for x in ("float32", "bfloat16", "float16")}


def resolve_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and is_launched():
        if name not in ("cuda", own := f"cuda:{os.environ['LOCAL_RANK']}"):
            raise MbrlError(f"device={name}: torchrun gives each process a GPU. Use device=cuda.")
        name = own
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise MbrlError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise MbrlError(
            f"device={name} needs a GPU that is not available: PyTorch {torch.__version__} "
            f"sees {torch.cuda.device_count()} CUDA devices. Use device=auto or device=cpu."
        )
    return device


def resolve_precision(name: str, device: torch.device) -> torch.dtype:
    if precision := choose("precision", name, PRECISIONS):
        return precision
    return torch.bfloat16 if has_native_bfloat16(device) else torch.float32


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is about a hundred times slower than float32, so it does not count."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # oneDNN runs the products. It also claims support where it only emulates.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def has_room(device: torch.device, size_in_bytes: int) -> bool:
    """Whether data of this size can live on `device`, leaving half its free memory to training."""
    return device.type != "cuda" or size_in_bytes < torch.cuda.mem_get_info(device)[0] / 2


def upload[Batch](batch: Batch, device: torch.device) -> Batch:
    """From the host. On a GPU nothing waits: the copy overlaps the updates that are queued."""
    if device.type != "cuda":
        return tree_map_only(Tensor, lambda tensor: tensor.to(device), batch)
    copying, computing = _copy_stream(device), torch.cuda.current_stream(device)

    def copy(tensor: Tensor) -> Tensor:
        moved = tensor.pin_memory().to(device, non_blocking=True)
        moved.record_stream(computing)
        return moved

    with torch.cuda.stream(copying):
        batch = tree_map_only(Tensor, copy, batch)
    computing.wait_stream(copying)
    return batch


@cache
def _copy_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
