"""Mixed precision: weights stay in float32, and large products run in the chosen type."""

import torch


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    """Run products in `precision`. With float32, this suspends an enclosing autocast."""
    kind = "cuda" if device.type == "cuda" else "cpu"  # The meta device has no autocast.
    return torch.autocast(kind, torch.bfloat16, enabled=precision == torch.bfloat16)
