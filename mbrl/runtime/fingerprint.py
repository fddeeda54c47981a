"""Identifying weights by their contents."""

import hashlib

from torch import nn


def weights_sha256(*modules: nn.Module) -> str:
    """SHA-256 of every parameter's name and value, whatever its device or memory layout."""
    digest = hashlib.sha256()
    for module in modules:
        for name, weight in module.named_parameters():
            digest.update(name.encode())
            digest.update(weight.detach().cpu().numpy().tobytes())
    return digest.hexdigest()
