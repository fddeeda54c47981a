"""Which runs are seeds of one setting, and which settings can be compared."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from mbrl.analysis.records import Dataset, Record, read_config
from mbrl.data.store import key_of
from mbrl.envs.names import name_of
from mbrl.runtime.run_folder import identity

Config = dict[str, Any]
Settings = dict[str, str]

DATASET_KEY = "dataset"
NOT_SETTINGS = ("seed", "evaluation")
# Each of these changes many other keys with it, so it goes first in a label.
LEADING_KEYS = ("experiment", "preset", "method._target_", "world_model._target_", "agent._target_")
MOST_REUSES = 8


@dataclass(eq=False)
class Group:
    """Runs that differ in their seed alone, on one dataset."""

    settings: Settings
    runs: list[Record]
    label: str = ""

    @cached_property
    def finished(self) -> list[Record]:
        """A policy counts once, however often it was copied or scored."""
        done = (run for run in self.runs if run.status == "finished")
        kinds = _by(done, lambda run: (run.config["seed"], run.result.weights_sha256 or run.score))
        return [max(copies, key=lambda run: run.episodes) for copies in kinds]

    @cached_property
    def scores(self) -> list[float]:
        return [run.score for run in self.finished if run.score is not None]


@dataclass(eq=False)
class Section:
    """Groups that learned from the same logs, and were scored in the same task. Best first."""

    title: str
    groups: list[Group]

    @property
    def runs(self) -> list[Record]:
        return [run for group in self.groups for run in group.runs]

    @property
    def datasets(self) -> list[Dataset]:
        return [run.result.dataset for run in self.runs if run.result.dataset]

    @property
    def data_return(self) -> float | None:
        return fmean(each.return_mean for each in self.datasets) if self.datasets else None


def sections_of(records: Sequence[Record]) -> list[Section]:
    readable = [record for record in records if record.config]
    # An unfinished run has recorded no fingerprint, so it goes with those that name the same data.
    known = {_data_settings(r): r.result.dataset for r in readable if r.result.dataset}
    configs = {str(run.config.get("run_dir")): run.config for run in readable}

    def dataset(run: Record) -> Dataset | None:
        if _collects_its_own(run):
            return None
        return run.result.dataset or known.get(_data_settings(run))

    def place(run: Record) -> Hashable:
        if logs := dataset(run):
            return logs.steps_fingerprint or logs.fingerprint, _task(run)
        return _data_name(run), _task(run)

    def settings(run: Record) -> Settings:
        logs = dataset(run)
        return settings_of(run.config, configs) | {DATASET_KEY: logs.fingerprint if logs else ""}

    sections = []
    for runs in _by(readable, place):
        alike = _by(runs, lambda run: frozenset(settings(run).items()))
        groups = [Group(settings(each[0]), each) for each in alike]
        label(groups)
        groups.sort(key=lambda group: -fmean(group.scores) if group.scores else float("inf"))
        task, names = _task(runs[0]), " or ".join(dict.fromkeys(map(_data_name, runs)))
        scored = f"scored in {task}" if task else "with no simulator"
        sections.append(Section(f"{names}, {scored}", groups))
    for namesakes in _by(sections, lambda section: section.title):
        for section in namesakes if len(namesakes) > 1 else ():
            section.title += f" ({section.groups[0].settings[DATASET_KEY][:8]})"
    return sections


def settings_of(config: Config, known: Mapping[str, Config], reuses: int = 0) -> Settings:
    """A reused run stands for its own settings, since each seed may reuse one of its own.

    `known` has configs by the folder that they were trained in, which may have moved since.
    """

    def origin(path: str) -> str:
        with suppress(OSError, ValueError, yaml.YAMLError):
            source = known.get(path) or read_config(Path(path))
            theirs = sorted(settings_of(source, known, reuses + 1).items())
            return f"{source['experiment']} {key_of(theirs)[:6]}"
        return path

    settings = {}
    for key, value in identity(config).items():
        if key.startswith("init_from") and value and reuses < MOST_REUSES:
            value = ", ".join(map(origin, value if isinstance(value, list) else [value]))
        if key.split(".")[0] not in NOT_SETTINGS:
            settings[key] = "null" if value is None else str(value)
    return settings


def differing_keys(groups: Iterable[Group]) -> list[str]:
    each = [group.settings for group in groups]
    keys = dict.fromkeys(key for settings in each for key in settings)
    return [key for key in keys if len({settings.get(key) for settings in each}) > 1]


def label(groups: Sequence[Group], known: Sequence[str] = ()) -> None:
    """By experiment, and then by what differs among the groups that still share a label."""
    differing = differing_keys(groups) if known else ["experiment"]
    if leading := next((key for key in LEADING_KEYS if key in differing), None):
        for part in _by(groups, lambda group: group.settings.get(leading)):
            label(part, [*known, leading])
        return
    if len(differing) > 1 and DATASET_KEY in differing:
        others = [key for key in differing if key != DATASET_KEY]
        if len(_by(groups, lambda g: tuple(map(g.settings.get, others)))) == len(groups):
            differing = others
    for group in groups:
        group.label = " ".join(_shown(key, group.settings.get(key)) for key in [*known, *differing])


def _shown(key: str, value: str | None) -> str:
    if key == "experiment":
        return str(value)
    if key.endswith("._target_"):
        return f"{key.removesuffix('._target_')}={str(value).rpartition('.')[2]}"
    return f"{key}={'unset' if value is None else value[:8] if key == DATASET_KEY else value}"


def _by[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())


def _data_settings(run: Record) -> str:
    return repr(run.config.get("data"))


def _collects_its_own(run: Record) -> bool:
    """Such logs differ with the seed, and are a part of the method."""
    data = run.config.get("data") or {}
    return str(data.get("_target_")).endswith(".open_tasks") and not data.get("path")


def _data_name(run: Record) -> str:
    data = run.config.get("data") or {}
    if path := data.get("path"):
        return " + ".join(map(str, path)) if isinstance(path, list) else str(path)
    if _collects_its_own(run) or not (data or run.result.dataset):
        return "Its own experience"
    kind = str(data.get("_target_", "a dataset in memory")).rpartition(".open_")[2]
    if kind == "vd4rl":
        return f"V-D4RL {data.get('folder') or '{task} {quality}'.format_map(data)}"
    return str(data.get("name") or kind)


def _task(run: Record) -> str:
    env = run.config.get("env")
    return (name_of(env) or env["_target_"]) if env else ""
