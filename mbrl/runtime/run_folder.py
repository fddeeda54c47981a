"""A run's folder: its name, its lock, and the rule that it belongs to one config."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from mbrl.errors import MbrlError
from mbrl.files import write_file
from mbrl.runtime.checkpoints import list_checkpoints

CONFIG, RESULT, FAILURE = "config.yaml", "result.json", "failure.txt"
DIAGNOSIS = "diagnosis.json"
FREE_TO_CHANGE = ("device", "logging", "speed", "run_dir")
CHANGE_NO_SCORE = ("evaluation.workers", "evaluation.estimate_updates", "schedule.checkpoint_every")
LAST_STAGE_LENGTH = "schedule.agent_updates"


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings -> dotted keys."""
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        is_branch = isinstance(value, Mapping)
        leaves |= flatten(value, f"{prefix}{key}.") if is_branch else {f"{prefix}{key}": value}
    return leaves


def identity(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make a run what it is, by dotted key."""
    leaves = flatten({key: value for key, value in config.items() if key not in FREE_TO_CHANGE})
    for key in CHANGE_NO_SCORE:
        leaves.pop(key, None)
    # 1e5 and 100000 are one setting.
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in leaves.items()}


class RunFolder:
    def __init__(self, config: Mapping[str, Any]) -> None:
        digest = hashlib.sha256(json.dumps(identity(config), sort_keys=True).encode()).hexdigest()
        default = Path("runs", config["experiment"], digest[:10])
        self.path = Path(config["run_dir"] or default).absolute()
        self.config = {**config, "run_dir": str(self.path)}
        self._config_path = self.path / CONFIG
        self._result_path = self.path / RESULT

    def differences(self) -> dict[str, tuple[Any, Any]]:
        """How this config differs from the folder's. Only a longer last stage is allowed."""
        if not self._config_path.exists():
            if list_checkpoints(self.path) or self._result_path.exists():
                raise MbrlError(
                    f"{self.path} has results but no config.yaml. Choose another run_dir."
                )
            return {}
        try:
            old = identity(yaml.safe_load(self._config_path.read_bytes()))
        except (yaml.YAMLError, AttributeError) as error:
            raise MbrlError(f"{self._config_path} is damaged or not a run's config.") from error
        new = identity(self.config)
        pairs = {key: (old.get(key, "unset"), new.get(key, "unset")) for key in old | new}
        changed = {key: (was, now) for key, (was, now) in pairs.items() if was != now}
        refused = [
            f"{key} ({was} there, {now} here)"
            for key, (was, now) in changed.items()
            if not (key == LAST_STAGE_LENGTH and isinstance(was, int) and now > was)
        ]
        if refused:
            raise MbrlError(
                f"{self.path} holds a run with another config: {', '.join(refused)}. "
                "Choose another run_dir."
            )
        return changed

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise MbrlError(f"{self.path} is in use by another process.") from None
        with lock:
            yield

    def finished_result(self) -> dict[str, Any] | None:
        if self.differences() or not self._result_path.exists():
            return None
        try:
            return json.loads(self._result_path.read_bytes())
        except ValueError as error:
            raise MbrlError(
                f"{self._result_path} is damaged. Delete it to write it again."
            ) from error

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Mark the run as unfinished, and record its config, and the error if one ends it."""
        for outdated in (RESULT, FAILURE, DIAGNOSIS):
            (self.path / outdated).unlink(missing_ok=True)
        write_file(self._config_path, yaml.safe_dump(self.config, sort_keys=False))
        try:
            yield
        except Exception as error:
            with suppress(OSError):  # A full disk has already raised the error that matters.
                (self.path / FAILURE).write_text(f"{type(error).__name__}: {error}\n", "utf-8")
            raise

    def finish(self, result: Mapping[str, Any]) -> None:
        write_file(self._result_path, json.dumps(result, indent=2) + "\n")
