"""Ordering saved policies with no simulator. No run's own score is read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mbrl.agents.filters import model_or_whole
from mbrl.analysis.inputs import Paths, dataset_for
from mbrl.analysis.records import find_runs
from mbrl.data.episodes import Episodes
from mbrl.errors import MbrlError
from mbrl.estimating.judge import FITTED_Q, MERIT, UPDATES, Judge
from mbrl.runtime.checkpoints import list_checkpoints
from mbrl.runtime.device import resolve_precision
from mbrl.runtime.fingerprint import weights_sha256
from mbrl.runtime.progress import Progress, say
from mbrl.saved_run import SavedRun
from mbrl.types import ARRIVAL
from mbrl.world_models.base import WorldModel

POLICIES_AT_ONCE = 16


def rank(
    paths: Paths,
    *,
    checkpoints: bool = False,
    judge: Path | None = None,
    data: Paths | None = None,
    by: str | None = None,
    updates: int = UPDATES,
    device: str = "cpu",
) -> dict[str, Any]:
    """Best first. The `judge` is a run whose world model sees the logs for all."""
    runs = list(_candidates(paths, checkpoints, device))
    if not runs:
        raise MbrlError(f"No run in {paths[0]} has a finished policy to rank.")
    chosen = SavedRun(judge, device) if judge else max(runs, key=_fitness_to_judge)
    if judge and not chosen.is_finished:
        raise MbrlError(f"The judge {judge} has not finished training.")
    datasets = _datasets([chosen, *runs], data)
    filter = chosen.world_model() if judge else model_or_whole(chosen.policy().filter)
    if by not in (None, FITTED_Q) and not isinstance(filter, WorldModel):
        raise MbrlError("None of these runs has a world model. Name a run that does with --judge.")
    precision = resolve_precision("auto", chosen.device)
    bench = Judge(filter, datasets[chosen], chosen.device, updates=updates, precision=precision)
    say(f"Estimating {len(runs)} policies, judged by {chosen.checkpoint}")
    rows = []
    with Progress("estimate", len(runs), unit="run") as progress:
        for start in range(0, len(runs), POLICIES_AT_ONCE):
            some = runs[start : start + POLICIES_AT_ONCE]
            estimates = bench.estimates(_actions(bench, some, datasets))
            rows += [_facts(run) | each for run, each in zip(some, estimates, strict=True)]
            progress.advance(len(some))
    by = by or (MERIT if bench.model else FITTED_Q)
    rows.sort(key=lambda row: -row[by])
    return {"are_estimates": True, "by": by, "judge": str(chosen.checkpoint), "policies": rows}


def _candidates(paths: Paths, checkpoints: bool, device: str) -> Iterator[SavedRun]:
    files = dict.fromkeys(Path(each).resolve() for each in paths if Path(each).is_file())
    yield from (SavedRun(path, device) for path in files)
    for folder in find_runs(each for each in paths if not Path(each).is_file()):
        kept = list_checkpoints(folder)[0 if checkpoints else -1 :]
        saved = [SavedRun(path, device) for path in kept]
        ready = [run for run in saved if run.has_policy and (checkpoints or run.is_finished)]
        if not ready:
            say(f"Leaving out {folder}, which has no {'' if checkpoints else 'final '}policy.")
        yield from (run for run in ready if run.checkpoint not in files)


def _fitness_to_judge(run: SavedRun) -> tuple[bool, bool]:
    return bool(run.config["world_model"]), run.is_finished


def _datasets(runs: Sequence[SavedRun], paths: Paths | None) -> dict[SavedRun, Episodes]:
    """The same logs for all, as each run observes them."""
    loaded: dict[object, Episodes] = {}
    datasets = {}
    for run in runs:
        if ARRIVAL in run.shapes.observation:
            raise MbrlError(f"{run.folder} is of meta-RL, whose logs cannot judge a policy.")
        if (key := (run.inputs.get("dataset"), str(run.shapes))) not in loaded:
            loaded[key] = dataset_for(run, paths)
        datasets[run] = loaded[key]
        if datasets[run].steps_fingerprint != datasets[runs[0]].steps_fingerprint:
            raise MbrlError(
                f"{run.folder} and {runs[0].folder} learned from different datasets. Rank them "
                "apart, or name logs to judge both by with --data."
            )
    return datasets


def _actions(judge: Judge, runs: Sequence[SavedRun], datasets: dict[SavedRun, Episodes]) -> Tensor:
    """Policies that share a world model follow the logs once."""
    policies, sharing = [run.policy() for run in runs], defaultdict(list)
    for number, policy in enumerate(policies):
        is_model = isinstance(policy.filter, WorldModel)
        sharing[weights_sha256(policy.filter) if is_model else number].append(number)  # type: ignore[arg-type]
    own = judge.model and weights_sha256(judge.model)
    actions: dict[int, Tensor] = {}
    for key, numbers in sharing.items():
        view = () if key == own else (policies[numbers[0]].filter, datasets[runs[numbers[0]]])
        tables = judge.actions_of([policies[each].actor for each in numbers], *view)
        actions |= dict(zip(numbers, tables, strict=True))
    return torch.stack([actions[number] for number in range(len(runs))])


def _facts(run: SavedRun) -> dict[str, Any]:
    facts = {"run": str(run.folder), "checkpoint": str(run.checkpoint), "step": run.step}
    return facts | {key: run.config[key] for key in ("experiment", "seed")}
