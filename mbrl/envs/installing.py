"""Importing a suite, or saying how to install it."""

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mbrl.envs.rendering import choose_backend, explain_rendering_failure
from mbrl.errors import MbrlError
from mbrl.resources import CONFIGS

ROOT = CONFIGS.parent
IS_CHECKOUT = (ROOT / "pyproject.toml").exists()


class MissingSuite(MbrlError):
    """A simulator is not installed."""


def pip_command(*arguments: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *arguments])


def bare_command(requirement: str) -> str:
    """For what asks for labmaze, which cannot be installed without Bazel and is never used."""
    return pip_command("--no-deps", requirement)


def extra_command(extra: str) -> str:
    """From a wheel, pip finds the installed distribution by name and reads its extras."""
    return pip_command(*(["-e", f"{ROOT}[{extra}]"] if IS_CHECKOUT else [f"mbrl-pixels[{extra}]"]))


def import_suite(title: str, module: str, how: str, *, needs: tuple[str, ...] = ()) -> Any:
    """`how` installs the suite, and the modules that it `needs` but imports only later."""
    choose_backend()
    try:
        for name in (module.partition(".")[0], *needs):
            if find_spec(name) is None:
                raise ModuleNotFoundError(name=name)
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingSuite(
            f"{title} is not installed: there is no module {error.name}. Run: {how}"
        ) from error


def import_mujoco(module: str = "dm_control.mujoco") -> Any:
    """A module of dm_control, whose import also loads OpenGL."""
    import_suite("dm_control", "dm_control", bare_command("dm_control"))
    with explain_rendering_failure():
        return import_module(module)
