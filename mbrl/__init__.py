"""Offline model-based reinforcement learning from pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mbrl.data.loading import load_dataset
    from mbrl.data.saving import save_dataset
    from mbrl.runs import load_policy, load_world_model, run

__version__ = "0.1.0"
__all__ = ["load_dataset", "load_policy", "load_world_model", "run", "save_dataset"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `import mbrl` does not wait for PyTorch or Hydra.
    if name not in __all__:
        raise AttributeError(f"module 'mbrl' has no attribute {name!r}")
    homes = {"load_dataset": "mbrl.data.loading", "save_dataset": "mbrl.data.saving"}
    return getattr(import_module(homes.get(name, "mbrl.runs")), name)
