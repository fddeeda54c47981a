"""Each thing that a user waits for, on small and large inputs."""

import io
import itertools
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mbrl
from benchmarks.stages import stages_of, take_steps, update_times
from benchmarks.timing import random_episodes, repeated, report, seconds
from mbrl.envs.dmc import DMControl
from mbrl.runtime.checkpoints import load_latest, save_checkpoint
from mbrl.training.evaluation import evaluate


def stages() -> None:
    """Updates, encoding, acting, evaluation and checkpoints, under each preset."""
    data = random_episodes(100)
    for preset in ("compact", "paper"):
        fit, encode, train = stages_of("lompo_walker", data, preset)
        if preset == "compact":
            report("compact model update", update_times(fit, 20), per=20)
        encoding = seconds(partial(take_steps, encode, encode.updates))
        report(f"{preset} encoding, 50,100 frames", [encoding])
        report(f"{preset} agent update, with its rollouts", update_times(train, 200), per=200)
        act = partial(train.policy.act, {"image": data.observation["image"][0]})
        report(f"{preset} Policy.act", repeated(act, 200))
        play = partial(
            evaluate, train.policy, partial(DMControl, "walker", "walk", image_size=64), 1, 0
        )
        report(f"{preset} evaluation episode", repeated(play, 2))
        with TemporaryDirectory() as folder:
            state = {name: part.state_dict() for name, part in train.parts.items()}
            report(
                f"{preset} checkpoint, save",
                repeated(partial(save_checkpoint, Path(folder), 0, state, 1), 2),
            )
            report(f"{preset} checkpoint, load", repeated(partial(load_latest, Path(folder)), 2))
    report(
        "SAC update, with its environment step",
        update_times(stages_of("sac_walker")[0], 200),
        per=200,
    )


def dreamers() -> None:
    """An update of each stage of Offline DreamerV2, online DreamerV2 and CoWorld, under compact."""
    data = random_episodes(20)
    for experiment in ("offline_dv2_walker", "dreamer_v2_walker", "coworld_walker_downhill"):
        with TemporaryDirectory() as folder:
            is_online = experiment.startswith("dreamer")
            found = stages_of(experiment, None if is_online else data, run_dir=Path(folder))
            # The last stage of each name, which for a source is a coupled one.
            for stage in {stage.name: stage for stage in found}.values():
                if hasattr(stage, "done"):
                    stage.done = stage.learner.pretrain_updates
                report(f"{experiment}: {stage.name} update", update_times(stage, 20), per=20)
                stage.close()


def calibrated() -> None:
    """An update of the calibrated method's two clones, and of its agent, under compact."""
    _, encode, *own = stages_of("calibrated_walker", random_episodes(20))
    take_steps(encode, encode.updates)
    for stage in own:
        count = getattr(stage, "updates_per_round", 40)
        report(f"calibrated_walker: {stage.name} update", update_times(stage, count), per=count)


def model_free() -> None:
    """An update of DrQ, DrQ-v2, DrQ+BC, CQL and BC, with its sampling and its environment steps."""
    online, offline = ("drq_cartpole", "drq_v2_cartpole"), ("drq_bc", "cql", "bc")
    for preset, side, count in (("compact", 42, 20), ("paper", 84, 2)):
        data = random_episodes(10, side)
        for experiment in (*online, *(f"{agent}_walker" for agent in offline)):
            with TemporaryDirectory() as folder:
                given = None if experiment in online else data
                (stage,) = stages_of(experiment, given, preset, run_dir=Path(folder))
                report(f"{preset} {experiment} update", update_times(stage, count), per=count)
                stage.close()


def evaluation() -> None:
    """Scoring a compact LOMPO policy on walker: in this process, and with a worker a core."""
    policy = stages_of("lompo_walker", random_episodes(1))[-1].policy
    make_env = partial(DMControl, "walker", "walk", image_size=64)
    for episodes, (name, workers) in itertools.product(
        (2, 10), {"one": 1, "all": os.cpu_count()}.items()
    ):
        score = partial(evaluate, policy, make_env, episodes, 0, workers)
        report(f"evaluation of {episodes} episodes, {name} of the cores", [seconds(score)])


def commands() -> None:
    """Start-up, and a whole smoke run by command and by import."""
    with TemporaryDirectory() as folder:
        seeds = itertools.count()

        def python(*arguments: str, status: int = 0) -> None:
            run = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
            assert run.returncode == status, run.stderr

        def smoke_by_import() -> None:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                mbrl.run("lompo_walker", preset="smoke", run_dir=Path(folder, str(next(seeds))))

        train = partial(python, "-m", "mbrl.train", "+experiment=lompo_walker")
        report("import mbrl", repeated(partial(python, "-c", "import mbrl"), 3))
        report("--help", repeated(partial(train, "--help"), 3))
        report("a mistyped key", repeated(partial(train, "sed=1", status=1), 3))
        report(
            "smoke run, command", repeated(lambda: train("preset=smoke", f"seed={next(seeds)}"), 2)
        )
        report("smoke run, mbrl.run", repeated(smoke_by_import, 2))
