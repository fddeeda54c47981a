"""The paper preset's model update against the plain baseline, interleaved in one run."""

import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache

import torch

from benchmarks.plain_model import PlainModel
from benchmarks.timing import peak_gigabytes, random_episodes, report, seconds
from mbrl.replay.windows import WindowSampler
from mbrl.runtime.device import resolve_device, resolve_precision
from mbrl.runtime.process import tune_process
from mbrl.world_models.rssm_ensemble import RSSMEnsemble

BATCH_SIZE, WINDOW, WARM_UPS, ROUNDS = 64, 50, 2, 5


def against_plain() -> None:
    """Model update at the published sizes, against the plain baseline."""
    fastest = str(resolve_precision("auto", resolve_device())).removeprefix("torch.")
    times: dict[str, list[float]] = {name: [] for name in ("plain", "float32", fastest)}
    with ExitStack() as stack:
        # A process each, because the allocator's settings are process-wide.
        context = multiprocessing.get_context("spawn")
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in times}
        for _ in range(WARM_UPS + ROUNDS):
            for name, worker in workers.items():
                times[name].append(worker.submit(_time_update, name).result())
        plain = statistics.median(times["plain"][WARM_UPS:])
        for name, worker in workers.items():
            timed, peak = times[name][WARM_UPS:], worker.submit(peak_gigabytes).result()
            note = f"{plain / statistics.median(timed):.2f}x plain, peak {peak:.1f} GB"
            report(f"paper model update, {name}", timed, note=note)


def _time_update(name: str) -> float:
    return seconds(_update_function(name))


@cache
def _update_function(name: str) -> Callable[[], object]:
    torch.manual_seed(0)
    device, data = resolve_device(), random_episodes(10)
    model: RSSMEnsemble | PlainModel
    if name == "plain":
        model = PlainModel(RSSMEnsemble(data.shapes).to(device))
    else:
        tune_process()
        model = RSSMEnsemble(data.shapes, precision=resolve_precision(name, device)).to(device)
    sampler = WindowSampler(data, device)
    return lambda: model.update(sampler.sample(BATCH_SIZE, WINDOW))
