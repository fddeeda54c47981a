"""What can be said of rendering before OpenGL loads: the back end, a view, and why it fails."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from mbrl.errors import MbrlError

INSTALL_COMMAND = "sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri"

Look = Literal["stock", "coarse", "plain"]
"""A model's own quality; coarser meshes and shadows; or those with no shadows or reflections."""


class View(NamedTuple):
    """A free camera of MuJoCo's. Angles are in degrees."""

    look_at: tuple[float, float, float]
    distance: float
    azimuth: float
    elevation: float


def choose_backend() -> str:
    """EGL on Linux, which needs no display. dm_control reads the choice when first imported."""
    return os.environ.setdefault("MUJOCO_GL", "egl" if sys.platform == "linux" else "glfw")


@contextmanager
def explain_rendering_failure() -> Iterator[None]:
    # A missing driver surfaces as anything from AttributeError to PyOpenGL's own errors.
    try:
        yield
    except Exception as error:
        device = os.environ.get("MUJOCO_EGL_DEVICE_ID", "default")
        raise MbrlError(
            f"Cannot render with MUJOCO_GL={choose_backend()} on the {device} device "
            f"({type(error).__name__}: {error}). On Debian or Ubuntu, unset MUJOCO_GL and run: "
            f"{INSTALL_COMMAND}"
        ) from error
