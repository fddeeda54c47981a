"""Timing both sides of each case in turns, with the peer at the best of its settings."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack, closing
from functools import cache
from tempfile import TemporaryFile
from typing import Any

import torch

from benchmarks.peers.cases import CASES, COLLECTORS, REQUIREMENTS, Case
from benchmarks.timing import repeated, report
from mbrl.runtime.device import has_native_bfloat16, resolve_device, resolve_precision
from prepare import ROOT, install_beside

ROUNDS, TRIALS = 5, 2
SCHEDULE = {"model": 25_100, "agent": 200_000}
PEER_ENVIRONMENTS = ROOT / ".venv-peers"


class Side:
    """A process that has built one update, and has run it until it is steady."""

    def __init__(self, name: str, setting: str, case: Case) -> None:
        self.name, self.setting, self.case, self.times = name, setting, case, list[float]()
        python = sys.executable if name == "mbrl" else PEER_ENVIRONMENTS / name / "bin" / "python"
        order = json.dumps([name, setting, resolve_device().type, case])
        started, self._log = time.perf_counter(), TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, "-m", "benchmarks.peers.worker", order],
            env=os.environ | {"PYTHONPATH": str(ROOT / "scripts")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        self.ask()
        self.start_up = time.perf_counter() - started
        self.first_update = self.ask(1)["seconds"]
        if "graphs" in setting or (resolve_device().type == "cuda" and "compiled" in setting):
            self.ask(4)  # Until its graphs are recorded.

    def ask(self, order: object = None) -> Any:
        assert self._process.stdout
        if order:
            print(order, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"{self.name} ({self.setting}) failed:\n{self._log.read().decode()[-3000:]}")
        return json.loads(answer)

    def time(self) -> float:
        answer = self.ask(self.case.updates)
        self.peak = answer["peak"]
        return answer["seconds"]

    def facts(self) -> str:
        return (
            f"peak {self.peak:.1f} GB, start-up {self.start_up:.1f} s, "
            f"first update {self.first_update:.1f} s"
        )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def settings_of(peer: str, *, compiling: bool) -> list[str]:
    """Those of its own that bear on speed."""
    device = resolve_device()
    best = "bfloat16" if has_native_bfloat16(device) else "float32"
    options = {
        "sheeprl": [*dict.fromkeys(["float32", best]), f"{best}, compiled"],
        "d3rlpy": ["default", *["compiled"] * (device.type == "cuda")],
        "sb3": ["default", "fused Adam"],
    }
    return [each for each in options[peer] if compiling or "compiled" not in each]


def against_peers(chosen: Collection[str], *, compiling: bool, ours: str) -> None:
    """`chosen` names peers or works, or `WORK:BATCH`. With none, every case is timed."""
    names = {case: {case.peer, case.work, f"{case.work}:{case.batch}"} for case in CASES}
    known = sorted(set().union(*names.values()))
    if unknown := set(chosen).difference(known):
        sys.exit(f"Unknown cases: {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    cases = [case for case in CASES if not chosen or names[case] & set(chosen)]
    for peer in dict.fromkeys(case.peer for case in cases):
        install_beside(PEER_ENVIRONMENTS / peer, REQUIREMENTS[peer])
    print(f"Matrix products run at {product_rate() / 1e9:,.0f} GFLOP/s here.")
    medians: dict[tuple[str, int], list[float]] = {}
    for case in cases:
        medians[case.work, case.batch] = _compare(
            case, settings_of(case.peer, compiling=compiling), ours
        )
        if case.work == "agent" and ("model", case.batch) in medians:
            mine, theirs = (
                sum(count * medians[work, case.batch][side] for work, count in SCHEDULE.items())
                / 3600
                for side in (0, 1)
            )
            print(
                f"The whole schedule: {mine:,.2f} h against {theirs:,.2f} h, {theirs / mine:.2f}x\n"
            )


def _compare(case: Case, settings: list[str], own_setting: str) -> list[float]:
    with ExitStack() as stack:
        ours = stack.enter_context(closing(Side("mbrl", own_setting, case)))
        trials, sides = {}, {}
        for setting in settings:
            sides[setting] = side = stack.enter_context(closing(Side(case.peer, setting, case)))
            trials[setting] = min(side.time() for _ in range(TRIALS * (len(settings) > 1) or 1))
            theirs = sides[min(trials, key=trials.__getitem__)]
            for slower in (each for each in sides.values() if each is not theirs):
                slower.close()
        for _ in range(TRIALS):
            ours.time()
        scale = COLLECTORS if case.work == "collectors" else 1  # The peer's agents take turns.
        for _ in range(ROUNDS):
            ours.times.append(ours.time())
            theirs.times.append(scale * theirs.time())
        mine, other = (statistics.median(side.times) for side in (ours, theirs))
        # Compiled and replayed operations cannot be counted.
        eager = (
            ours
            if own_setting == "default"
            else stack.enter_context(closing(Side("mbrl", "default", case)))
        )
        share = eager.ask("operations")["operations"] / mine / product_rate()
    title = f"{case.work}, batch {case.batch}, size {case.size}"
    report(f"{title}: {case.peer}, {theirs.setting}", theirs.times, note=theirs.facts())
    report(f"{title}: mbrl, {ours.setting}", ours.times, note=ours.facts())
    tried = ", ".join(
        f"{name} {1000 * scale * seconds:,.2f} ms" for name, seconds in trials.items()
    )
    print(
        f"  {other / mine:.2f}x, at {share:.0%} of the matrix-product rate. Tried: {tried}\n",
        flush=True,
    )
    return [mine, other]


@cache
def product_rate() -> float:
    """In operations a second, in the precision that mbrl would choose."""
    device = resolve_device()
    side = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(side, side, device=device).to(resolve_precision("auto", device))
    return 2 * side**3 / min(repeated(lambda: matrix @ matrix, 10))
