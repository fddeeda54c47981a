"""Process-wide speed settings. Commands apply them; `import mbrl` never does."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def tune_process() -> None:
    """Call this before training starts, at the top of a script or notebook."""
    import torch

    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is a fresh mapping, whose pages all fault on first touch.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
    # On frames this small, Mesa's rasteriser threads only add waiting.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    torch.backends.cudnn.benchmark = True
