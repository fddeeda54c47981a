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
from mbrl.types import ActionSpace


@dataclass(frozen=True)
class Format:
    name: str
    convention: Convention | None
    """Whether a row's action and reward led to its observation, or were taken at it."""
    units: Literal["normalised", "either", "environment"] = "environment"
    """Of actions. "either" means normalised if they all lie in [-1, 1]."""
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

EPISODE_GROUP = re.compile(r"(episode|data/demo)_\d+/")
MINARI_METADATA = "metadata.json"


def recognise(source: Source, container: Container, options: Options) -> tuple[Format, list[Table]]:
    groups = defaultdict[str, list[str]](list)
    keys = [*container.columns, *container.skipped]
    for key in keys:
        if match := EPISODE_GROUP.match(key):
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
    if action == "actions":
        return D4RL
    if action != "action" or any(key.startswith("next_") for key in table.keys):
        return PLAIN
    if "step_type" in table.keys:
        return VD4RL
    has_reward_column = len(table.column(table.require("reward")).shape) == 2
    if "observation" in table.keys and ("discount" in table.keys or has_reward_column):
        return EXORL if "physics" in table.keys else DRQ_V2
    return replace(DREAMER, actions=_recorded_actions(table))


def _recorded_actions(table: Table) -> ActionSpace | None:
    """The bounds that `save_dataset` writes beside normalised actions."""
    if "action_low" not in table.keys or not table.length("action_low"):
        return None
    low, high = (table.read(key)[0] for key in ("action_low", "action_high"))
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
