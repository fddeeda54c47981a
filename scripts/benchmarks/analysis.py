"""What comes after training."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import yaml

import mbrl
from benchmarks.timing import random_episodes, repeated, report, seconds
from mbrl.analysis.exporting import Exported
from mbrl.estimating.judge import Judge
from mbrl.estimating.model_errors import model_errors
from mbrl.saved_run import SavedRun

BRIEF = {"schedule.agent_updates": 1, "schedule.batch_size": 2, "evaluation.estimate_updates": 0}


def reports() -> None:
    """mbrl.report, on copies of a run with other seeds, settings and datasets, and full logs."""
    with TemporaryDirectory() as folder:
        original = _train("lompo_walker", "smoke", Path(folder, "run"), {"env": "walker_walk"})
        for runs, datasets in ((6, 1), (200, 1), (200, 10), (2000, 10)):
            sweep = Path(folder, f"{runs}-{datasets}")
            for number in range(runs):
                _copy(original, sweep / str(number), number, datasets)
            work = partial(_command, "report", sweep)
            report(f"report of {runs} runs on {datasets} datasets", [seconds(work)])


def exports() -> None:
    """Exporting a policy, and its time to act on one thread."""
    threads = torch.get_num_threads()
    for experiment, preset in (
        *(("calibrated_walker", "compact"), ("lompo_walker", "paper")),
        *(("offline_dv2_walker", "paper"), ("drq_bc_walker", "paper")),
    ):
        with TemporaryDirectory() as folder:
            run = _train(experiment, preset, Path(folder), {"env": "none"})
            made: list[Exported] = []
            took = seconds(lambda: made.append(Exported(SavedRun(run, precision="float32"))))  # noqa: B023
            report(f"{preset} {experiment}: export", [took])
            made[0].save(run / "policy.pt2")
            act = partial(
                torch.export.load(run / "policy.pt2").module(), *made[0].module.example(1)
            )
            torch.set_num_threads(1)
            size = f"{(run / 'policy.pt2').stat().st_size / 1e6:.1f} MB"
            report(f"{preset} {experiment}: an action", repeated(act, 200), note=size)
            torch.set_num_threads(threads)


def estimates() -> None:
    """A compact model's errors, and estimates of few and many policies on small and large logs."""
    with TemporaryDirectory() as folder:
        saved = SavedRun(_train("lompo_walker", "compact", Path(folder), {"env": "none"}))
        model, policy = saved.world_model(), saved.policy()

        def estimate(episodes: int, policies: int) -> None:
            judge = Judge(model, logs[episodes], model.device, precision=model.precision)  # type: ignore[arg-type]
            judge.estimates(judge.actions_of([policy.actor] * policies))

        logs = {count: random_episodes(count) for count in (20, 200)}
        report("model errors", [seconds(partial(model_errors, model, logs[20]))])
        for episodes, policies in ((20, 1), (200, 1), (200, 10)):
            work = partial(estimate, episodes, policies)
            report(f"estimates of {policies} policies on {episodes} episodes", [seconds(work)])


def _train(experiment: str, preset: str, folder: Path, changes: dict[str, object]) -> Path:
    is_model_free = "bc" in experiment
    settings = BRIEF | changes | {"preset": preset, "device": "cpu"}
    settings |= {} if is_model_free else {"schedule.model_updates": 1}
    if "calibrated" in experiment:
        settings |= {"method.clone_updates": 1, "method.guard_updates": 1}
    settings |= {"method.prefill": 10} if experiment.startswith(("lompo", "calibrated")) else {}
    data = random_episodes(1, 84 if is_model_free else 64)
    with redirect_stdout(io.StringIO()):
        mbrl.run(experiment, data=data, run_dir=folder, **settings)
    return folder


def _copy(run: Path, folder: Path, number: int, datasets: int) -> None:
    """Five seeds of each setting, with as many lines of metrics as a `paper` run has."""
    random, (setting, seed) = np.random.default_rng(number), divmod(number, 5)
    folder.mkdir(parents=True)
    (folder / "videos").symlink_to(run / "videos")
    config = yaml.load((run / "config.yaml").read_text(), yaml.CSafeLoader)
    config["seed"], config["agent"]["penalty_weight"] = seed, setting // datasets
    (folder / "config.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
    result = json.loads((run / "result.json").read_text())
    result["dataset"] |= dict.fromkeys(
        ("fingerprint", "steps_fingerprint"), str(setting % datasets)
    )
    result["evaluation"]["returns"] = random.normal(500, 100, 10).tolist()
    (folder / "result.json").write_text(json.dumps(result))
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    last = {line["stage"]: line for line in lines}
    last["evaluation"] = last["final_evaluation"] | {"stage": "evaluation"}
    with (folder / "metrics.jsonl").open("w") as file:
        for stage, count in {"world_model": 25, "agent": 150, "evaluation": 30}.items():
            for update in range(1, count + 1):
                noise = {k: random.random() for k, v in last[stage].items() if type(v) is float}
                print(json.dumps(last[stage] | noise | {"update": 1000 * update}), file=file)


def _command(name: str, *arguments: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", f"mbrl.{name}", *arguments], check=True, capture_output=True
    )
