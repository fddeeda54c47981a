"""python -m mbrl.train +experiment=NAME [KEY=VALUE ...]"""

import io
import os
import platform
import signal
import sys
from argparse import ArgumentParser
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from omegaconf import DictConfig

from mbrl.errors import Interrupted, MbrlError
from mbrl.resources import CONFIGS


@hydra.main(config_path=str(CONFIGS), config_name="config", version_base="1.3")
def train(config: DictConfig) -> None:
    # Imported here, so that --help and a mistyped key do not wait for PyTorch.
    from mbrl.runs import execute
    from mbrl.runtime.parallel import is_helper
    from mbrl.runtime.process import tune_process

    tune_process()
    try:
        with ExitStack() as stack:
            if is_helper():
                stack.enter_context(redirect_stdout(io.StringIO()))
            if HydraConfig.get().runtime.choices["hydra/launcher"] == "joblib":
                _take_a_place(config, stack)
            execute(config, HydraConfig.get().overrides.task)
    except (MbrlError, OSError) as error:
        # Hydra prints this kind without a traceback, and lets a sweep's other jobs finish first.
        raise CompactHydraException(f"Error: {error}") from None


def _take_a_place(config: DictConfig, stack: ExitStack) -> None:
    """Among a sweep's jobs on this machine, which all have one parent."""
    import torch

    from mbrl.runtime.sweeps import share_of_machine
    from mbrl.settings import checked
    from mbrl.types import Count

    places = Path(HydraConfig.get().sweep.dir, f"{platform.node()}-{os.getppid()}")
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if config.device not in ("auto", "cuda"):
        gpus = [each for each in gpus if each == config.device]
    jobs = checked("speed.jobs_per_gpu", config.speed.jobs_per_gpu, Count)
    if (gpu := stack.enter_context(share_of_machine(places, gpus, jobs))) is not None:
        config.device = gpu
        stack.callback(torch.cuda.empty_cache)  # This worker's next job may be on another GPU.


def _stop(signal_number: int, frame: object) -> None:
    raise Interrupted(f"Stopped by {signal.Signals(signal_number).name}.", signal_number)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    # Hydra 1.3 gives one option a lazy object as its help, which argparse refuses since 3.14.
    ArgumentParser._check_help = lambda parser, action: None  # type: ignore[attr-defined]
    try:
        train()
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        sys.exit(128 + stop.signal_number)


if __name__ == "__main__":
    main()
