"""An audit: what a dataset holds, and everything that is wrong with it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL.Image import Image

from mbrl.auditing.checks import check
from mbrl.auditing.lags import LagScores, score_lags
from mbrl.data.episodes import Episodes
from mbrl.data.files.sources import Given, find_sources
from mbrl.data.findings import Findings
from mbrl.data.loading import read_sources
from mbrl.data.options import Options
from mbrl.data.task_folders import find_task_folders, read_task_folders
from mbrl.types import IMAGE
from mbrl.visuals.frames import contact_sheet

if TYPE_CHECKING:
    from mbrl.envs.spaces import EnvFactory

LAG_ROWS = 6000
SHEET_EPISODES, SHEET_FRAMES = 6, 10
BINS, BAR_WIDTH = 8, 40
QUANTILES = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}


@dataclass(frozen=True, repr=False)
class Audit:
    """`data` is what could be read, if anything. The counts are of that."""

    data: Episodes | None
    findings: Findings
    lags: LagScores | None = None

    @property
    def can_train(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    def summary(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"format": None}
        facts |= dict.fromkeys(("episodes", "transitions", "reward_sum", "terminals"), 0)
        if (data := self.data) is not None:
            facts |= data.summary() | {
                "format": data.format,
                "reward_sum": float(data.returns.sum()),
                "terminals": int(data.is_terminal.sum()),
                "returns": {k: float(np.quantile(data.returns, q)) for k, q in QUANTILES.items()},
                "observation": data.shapes.observation,
                "actions": vars(data.shapes.actions),
                "action_lags": self.lags and self.lags._asdict() | {"best": self.lags.best},
            }
        return facts | {
            "can_train": self.can_train,
            "problems": [finding.message for finding in self.findings],
            "findings": [finding._asdict() for finding in self.findings],
        }

    def sheet(self) -> Image | None:
        """Frames from start to end of a few episodes, from the lowest return to the highest."""
        if (data := self.data) is None or IMAGE not in data.observation:
            return None
        ranks = np.linspace(0, len(data) - 1, min(SHEET_EPISODES, len(data))).round().astype(int)
        strips, labels = [], []
        for episode in np.argsort(data.returns)[ranks]:
            steps = data.lengths[episode] - 1
            rows = np.unique(np.linspace(0, steps, SHEET_FRAMES).round().astype(int))
            strips.append(data.observation[IMAGE][data.starts[episode] + rows])
            labels.append(f"episode {episode}: return {data.returns[episode]:.1f}, {steps} steps")
        return contact_sheet(strips, labels)

    def __repr__(self) -> str:
        lines = [] if self.data is None else [*self._facts(self.data), ""]
        for finding in sorted(self.findings, key=lambda finding: not finding.fatal):
            lines.append(f"{'Error' if finding.fatal else 'Warning'}: {finding.message}")
        return "\n".join(lines if self.findings else [*lines, "No problems found."])

    def _facts(self, data: Episodes) -> list[str]:
        steps, returns = data.lengths - 1, data.returns
        best = self.lags.best if self.lags else None
        verdicts = {None: "no row stands out", 0: "each change follows its own row's action"}
        facts = {
            "format": data.format,
            "episodes": f"{len(data):,}, of {steps.min():,} to {steps.max():,} steps",
            "transitions": f"{data.transitions:,}",
            "terminals": f"{data.is_terminal.sum():,}",
            "observation": ", ".join(f"{k} {v}" for k, v in data.shapes.observation.items()),
            "actions": str(data.shapes.actions),
            "alignment": verdicts.get(best, "shifted") if self.lags else "too few steps to tell",
            "reward sum": f"{returns.sum():,.4f}",
            "return": f"mean {returns.mean():.1f}, median {np.median(returns):.1f}, "
            f"standard deviation {returns.std():.1f}",
        }
        lines = [f"{name:<13}{value}" for name, value in facts.items()]
        counts, edges = np.histogram(
            returns, np.linspace(returns.min(), returns.max(), min(BINS, len(set(returns))) + 1)
        )
        for count, low, high in zip(counts, edges, edges[1:], strict=False):
            bar = "#" * int(np.ceil(BAR_WIDTH * count / counts.max()))
            lines.append(f"{low:>20,.1f} to {high:<10,.1f}{count:>7,} {bar}".rstrip())
        return lines


def audit(
    given: Given | Sequence[Given] | Episodes,
    make_env: EnvFactory | None = None,
    options: Options | None = None,
) -> Audit:
    """Unless `options` names state vectors, all are read: they show faults that pixels hide."""
    findings, options = Findings(strict=False), options or Options()
    data = given if isinstance(given, Episodes) else _read(given, make_env, options, findings)
    if data is None:
        return Audit(None, findings)
    # What reading found is in `data.problems`, from where `check` lists it.
    lags, findings = score_lags(data, LAG_ROWS), Findings(strict=False)
    if make_env is not None:
        make_env = _matching(make_env, data, options, findings)
    findings += check(data, make_env, lags)
    return Audit(data, findings, lags)


def _read(
    given: Given | Sequence[Given],
    make_env: EnvFactory | None,
    options: Options,
    findings: Findings,
) -> Episodes | None:
    actions = None
    if make_env is not None:
        from mbrl.envs.spaces import actions_of

        with closing(make_env()) as env:
            actions = actions_of(env)
    with findings.catching("unreadable"):
        if folders := find_task_folders(given):
            return read_task_folders(folders, options, findings)
        everything = replace(options, proprio=options.proprio or "all")
        return read_sources(find_sources(given), everything, actions, findings)
    return None


def _matching(
    make_env: EnvFactory, data: Episodes, options: Options, findings: Findings
) -> EnvFactory | None:
    """The environment, if it offers what training would see of the data."""
    from mbrl.envs.spaces import check_match, offering, shapes_of

    seen = data.shapes
    if IMAGE in seen.observation and not options.proprio:
        seen = replace(seen, observation={IMAGE: seen.observation[IMAGE]})
    make_env = offering(make_env, seen)
    with closing(make_env()) as env, findings.catching("simulator_shapes"):
        check_match(seen, shapes_of(env))
        return make_env
    return None
