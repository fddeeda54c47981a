"""A latent replay buffer as HDF5. The real ring has the original LOMPO's names and shapes."""

from pathlib import Path

import h5py
import numpy as np
import torch

from mbrl.errors import MbrlError
from mbrl.files import atomic_path
from mbrl.replay.latent import LatentReplay
from mbrl.replay.ring import TransitionRing
from mbrl.runtime.fingerprint import weights_sha256
from mbrl.types import Transitions

FORMAT_VERSION = 1
ROWS_PER_WRITE = 2**14
NAMES = ("obs", "actions", "rewards", "next_obs", "terminals")


def save_replay(replay: LatentReplay, path: Path) -> None:
    # Through a Python file, because HDF5's own does not fail cleanly on a full disk.
    with atomic_path(path) as partial, partial.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update({"format_version": FORMAT_VERSION, **_origin(replay)})
        for group, ring in ((file, replay.real), (file.create_group("imagined"), replay.imagined)):
            for name, column in zip(NAMES, ring.contents(), strict=True):
                column = column if column.ndim == 2 else column[:, None]
                saved = group.create_dataset(name, column.shape, np.float32)
                for start in range(0, len(column), ROWS_PER_WRITE):
                    rows = slice(start, start + ROWS_PER_WRITE)
                    saved[rows] = column[rows].cpu().numpy()


def load_replay(replay: LatentReplay, path: Path) -> None:
    """Fill empty rings from a file, if it was made by this model from this dataset."""
    sizes = (replay.model.state_size, replay.windows.data.shapes.action_size)
    try:
        with h5py.File(path) as file:
            if file.attrs.get("format_version", 0) > FORMAT_VERSION:
                raise MbrlError(f"{path} is in a newer format than this version of mbrl reads.")
            for key, fingerprint in _origin(replay).items():
                if file.attrs.get(key) != fingerprint:
                    raise MbrlError(
                        f"{path} does not belong to this run: its {key} is "
                        f"{file.attrs.get(key, 'missing')!s:.12}, not {fingerprint:.12}. "
                        "Give the same data, and the run that saved it as init_from."
                    )
            if len(file["obs"]) != replay.real.capacity:
                raise ValueError(f"it has {len(file['obs'])} real transitions")
            real = _read_ring(file, replay.real, *sizes)
            imagined = _read_ring(file["imagined"], replay.imagined, *sizes)
    except (OSError, KeyError, ValueError) as error:
        raise MbrlError(f"Cannot read the latent buffer {path}: {error}.") from error
    replay.real.add(real)
    replay.imagined.add(imagined)


def _origin(replay: LatentReplay) -> dict[str, str]:
    return {
        "model_fingerprint": weights_sha256(replay.model),
        "dataset_fingerprint": replay.windows.data.fingerprint,
    }


def _read_ring(
    group: h5py.Group, ring: TransitionRing, state_size: int, action_size: int
) -> Transitions:
    columns = []
    for name, width in zip(NAMES, (state_size, action_size, 1, state_size, 1), strict=True):
        if group[name].shape != (len(group["obs"]), width):
            raise ValueError(f"{name!r} has shape {group[name].shape}")
        columns.append(torch.from_numpy(group[name][-ring.capacity :].astype(np.float32)))
    state, action, reward, next_state, terminal = columns
    return Transitions(state, action, reward[:, 0], next_state, terminal[:, 0])
