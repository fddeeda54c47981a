"""Telling formats apart by their content, and what each one implies."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from mbrl.data.files.container import Container, reading
from mbrl.data.files.sources import Source, natural_order
from mbrl.data.options import Convention, Options
from mbrl.data.tables import Table
from mbrl.errors import MbrlError
from mbrl.types import ActionSpace


@dataclass(frozen=True)
class Format:
    name: str
    convention: Convention | None
    """Whether a row's action and reward led to its observation, or were taken at it."""
    units: Literal["own", "normalised", "either", "environment"] = "environment"
    """Of actions. "either" is normalised if they lie in [-1, 1]. "own" is so beyond doubt."""
    terminals_end_episodes: bool = False
    """In a flat table, whether the row after a terminal starts another episode."""
    inner_terminals_are_ignored: bool = False
    actions: ActionSpace | None = None
    """As the file declares them."""
    discrete: bool | None = None


DREAMER = Format("dreamer", "led_to", "either")
DRQ_V2 = Format("drqv2", "led_to", "normalised")
EXORL = replace(DRQ_V2, name="exorl")
VD4RL = replace(DRQ_V2, name="vd4rl")
D4RL = Format("d4rl", "taken_at", terminals_end_episodes=True)
D3RLPY = Format("d3rlpy", "taken_at", inner_terminals_are_ignored=True)
MINARI = Format("minari", "taken_at")
# Its `dones` mark every step at which the task counts as solved.
ROBOMIMIC = Format("robomimic", "taken_at", "either", inner_terminals_are_ignored=True)
# LIBERO's writer stores the observation that follows each action, under robomimic's names.
LIBERO = replace(ROBOMIMIC, name="libero", convention="led_to")
PLAIN = Format("arrays", None)

EPISODE_GROUP = re.compile(r"(episode_\d|data/demo)[^/]*(/|$)")
MINARI_METADATA = "metadata.json"


def recognise(source: Source, container: Container, options: Options) -> tuple[Format, list[Table]]:
    groups = defaultdict[str, list[str]](list)
    keys = [*container.columns, *container.skipped]
    for key in keys:
        if match := EPISODE_GROUP.match(key):
            if not match[2] and key in container.skipped:
                raise MbrlError(f"{container.name}: {key!r} is {container.skipped[key]}.")
            groups[match[0]].append(key[match.end() :])
    if not groups:
        table = Table(container, "", keys, options.keys)
        return _flat_format(table), [table]
    tables = [
        Table(container, prefix, groups[prefix], options.keys)
        for prefix in sorted(groups, key=natural_order)
    ]
    if tables[0].prefix.startswith("episode"):
        return replace(MINARI, actions=_minari_actions(source, container)), tables
    has_next = any(key.startswith("next_obs") for key in tables[0].keys)
    return LIBERO if "data/problem_info" in container.facts and not has_next else ROBOMIMIC, tables


def sidecars(path: Path) -> list[Path]:
    """Other files that say how to read this one."""
    metadata = path.with_name(MINARI_METADATA)
    return [metadata] if path.stem == "main_data" and metadata.is_file() else []


def _flat_format(table: Table) -> Format:
    action, facts = table.require("action"), table.container.facts
    if "episode_terminals" in table.keys or "discrete_action" in facts:
        return replace(
            D3RLPY,
            terminals_end_episodes="episode_terminals" not in table.keys,
            discrete=bool(facts["discrete_action"]) if "discrete_action" in facts else None,
        )
    if table.is_own:
        return replace(DREAMER, units="own", actions=_recorded_actions(table))
    if "step_type" in table.keys:
        return VD4RL
    if action == "actions":
        # No D4RL file marks first rows. One that does, and leaves them blank, is Dreamer's.
        return DREAMER if "is_first" in table.keys and table.starts_blank() else D4RL
    if "observation" in table.keys:
        if "physics" in table.keys:
            return EXORL
        if "discount" in table.keys or len(table.column("observation").shape) > 2:
            return DRQ_V2
    return DREAMER if action == "action" else PLAIN


def _recorded_actions(table: Table) -> ActionSpace | None:
    """The bounds that `save_dataset` writes beside normalised actions."""
    if "action_low" not in table.keys or not table.length("action_low"):
        return None
    low, high = (table.read(key)[0] for key in ("action_low", "action_high"))
    if not (np.isfinite([low, high]).all() and (low <= high).all()):
        raise MbrlError(f"{table.name}: 'action_low' and 'action_high' are not finite bounds.")
    return ActionSpace.between(low, high)


def _minari_actions(source: Source, container: Container) -> ActionSpace | None:
    """From the metadata beside the file, or in early versions from the file's attributes."""
    files = sidecars(source) if isinstance(source, Path) else []
    with reading(files[0] if files else container.name, "action_space"):
        metadata = json.loads(files[0].read_bytes()) if files else container.facts
        space = metadata.get("action_space", {})
        space = json.loads(space) if isinstance(space, str | bytes) else space
        if space.get("type") == "Discrete" and not space.get("start"):
            return ActionSpace(int(space["n"]), discrete=True)
        if space.get("type") == "Box" and np.isfinite([space["low"], space["high"]]).all():
            return ActionSpace.between(space["low"], space["high"])
    return None
