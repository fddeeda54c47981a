"""Which of a table's arrays are the observation."""

from typing import NamedTuple

import numpy as np

from mbrl.data.options import Options
from mbrl.data.tables import NAMES, Table
from mbrl.errors import MbrlError
from mbrl.types import IMAGE, STATE

OBSERVATION = ("observations", "observation", "obs")
NEXT_OBSERVATION = tuple(f"next_{name}" for name in OBSERVATION)
IMAGE_NAMES = (IMAGE, "images", "pixels", STATE, "agentview_image", "agentview_rgb")
STATE_NAMES = (STATE, "states", "vector")
# What recorders save beside the observation. A policy could not see these when it acts.
BOOKKEEPING = (
    *("logprob", "log_", "success", "info", "metadata", "next_", "action_", "format_version"),
    *("stepid", "timestep", "episode", "return"),
)
OWN_KEYS = ("format_version", "action_low", "action_high")
SMALLEST_SIDE = 16  # Of an array that only its shape shows to be an image.


class Choice(NamedTuple):
    """The key of an observation's rows, and that of the rows that follow them, if stored."""

    key: str
    next_key: str | None


def choose_observations(table: Table, options: Options) -> dict[str, Choice]:
    """By the names that a dataset gives them. With no image, all the state vectors."""
    proper, others = _candidates(table)
    candidates = others | proper
    images = {name: key for name, key in candidates.items() if _is_image(table, key, name)}
    image = table.key(IMAGE) or _best_image(table, images) if options.pixels else None
    chosen = {IMAGE: image} if image else {}
    vectors = {name: key for name, key in candidates.items() if name not in images and key != image}
    if state := table.key(STATE):
        vectors[STATE], proper = state, {STATE: state}
    if options.proprio and options.proprio != "all":
        for name in options.proprio:
            chosen[name] = vectors.get(name, name)
            if _is_image(table, chosen[name], name):
                raise MbrlError(f"{table.name}: data.proprio names {name!r}, which is an image.")
    elif options.proprio or not image:
        for name, key in _all_vectors(table, vectors, proper).items():
            is_empty = 0 in table.column(key).shape[1:]
            if not is_empty and (not image or _rows(table, key) == _rows(table, image)):
                chosen[name] = key
    if not chosen and (physics := table.key("physics")):
        chosen = {STATE: physics}
    if not chosen:
        wanted = "observation" if options.pixels else "state vector"
        raise MbrlError(
            f"{table.name} has no {wanted}. Its keys: {table.listing()}. "
            "Name one with data.keys.image=KEY or data.keys.state=KEY."
        )
    return {name: Choice(key, _next_key(table, key)) for name, key in chosen.items()}


def _candidates(table: Table) -> tuple[dict[str, str], dict[str, str]]:
    """Names to keys: of what the format calls the observation, and of any other array."""
    roles = {key for names in NAMES.values() for key in names}
    roles |= {key for role, key in table.renamed.items() if role != STATE}
    proper: dict[str, str] = {}
    others = {}
    for key in table.keys:
        group, _, rest = key.partition("/")
        if key in (IMAGE, *OBSERVATION):
            table.column(key)  # A damaged observation is an error, where a damaged extra is not.
        if not table.holds_numbers(key) or key in roles or group in NEXT_OBSERVATION:
            continue
        if table.is_own:
            proper |= {} if key in OWN_KEYS else {key: key}
        elif group in OBSERVATION:
            proper[rest or STATE] = key
        elif not key.startswith("next_"):
            others[key] = key
    return proper, others


def _is_image(table: Table, key: str, name: str) -> bool:
    column = table.column(key)
    if len(column.shape) < 3:
        return False
    if len(column.shape) == 3:
        return name == IMAGE or min(column.shape[1:]) >= SMALLEST_SIDE
    return (
        name == IMAGE
        or column.dtype == np.uint8
        or sorted(column.shape[1:])[-2] >= SMALLEST_SIDE
        or not {1, 3}.isdisjoint((column.shape[1], column.shape[-1]))
    )


def _best_image(table: Table, images: dict[str, str]) -> str | None:
    for name in IMAGE_NAMES:
        if name in images:
            return images[name]
    keys = [key for key in images.values() if not key.startswith(BOOKKEEPING)]
    keys = [key for key in keys if "depth" not in key and "segmentation" not in key]
    if len(keys) > 1:
        raise MbrlError(
            f"{table.name} has several images ({', '.join(keys)}). "
            "Choose one with data.keys.image=KEY."
        )
    return keys[0] if keys else None


def _all_vectors(table: Table, vectors: dict[str, str], proper: dict[str, str]) -> dict[str, str]:
    if own := {name: vectors[name] for name in sorted(proper) if name in vectors}:
        return own
    for name in STATE_NAMES:
        if name in vectors:
            return {STATE: vectors[name]}
    rows = table.length(table.require("action"))
    return {
        name: key
        for name, key in sorted(vectors.items())
        if not name.startswith(BOOKKEEPING) and abs(table.length(key) - rows) <= 1
    }


def _rows(table: Table, key: str) -> tuple[int, bool]:
    return table.length(key), _next_key(table, key) is not None


def _next_key(table: Table, key: str) -> str | None:
    group, slash, rest = key.partition("/")
    groups = NEXT_OBSERVATION if group in OBSERVATION else (f"next_{group}",)
    return next((each + slash + rest for each in groups if each + slash + rest in table.keys), None)
