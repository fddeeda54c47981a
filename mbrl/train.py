"""python -m mbrl.train +experiment=NAME [KEY=VALUE ...]"""

import signal
import sys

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
    from mbrl.runtime.process import tune_process

    tune_process()
    try:
        execute(config, HydraConfig.get().overrides.task)
    except (MbrlError, OSError) as error:
        # Hydra prints this kind without a traceback, and lets a sweep's other jobs finish first.
        raise CompactHydraException(f"Error: {error}") from None


def _stop(signal_number: int, frame: object) -> None:
    raise Interrupted(f"Stopped by {signal.Signals(signal_number).name}.", signal_number)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        train()
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        sys.exit(128 + stop.signal_number)


if __name__ == "__main__":
    main()
