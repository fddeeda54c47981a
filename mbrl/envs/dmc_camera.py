"""Small dm_control frames, drawn quickly and with the look of the published datasets."""

from typing import Any

import mujoco
import numpy as np
from dm_control.mujoco import Camera, Physics

from mbrl.envs.rendering import explain_rendering_failure
from mbrl.errors import MbrlError

FLOOR_MOVED_IN_VERSION = (3, 12)


class FastCamera:
    """Make this before `physics` first renders. It draws once, so that a failure shows at once."""

    def __init__(self, physics: Physics, camera: int, size: int) -> None:
        model = physics.model
        if camera >= model.ncam:
            raise MbrlError(f"camera={camera}: this task has cameras 0 to {model.ncam - 1}.")
        # MuJoCo's defaults suit a window. At this size, finer meshes and shadows cannot be seen.
        model.vis.global_.offwidth = model.vis.global_.offheight = size
        model.vis.quality.shadowsize = 4 * size
        model.vis.quality.numslices, model.vis.quality.numstacks = 12, 6
        _restore_published_floor(model)
        self._viewport = mujoco.MjrRect(0, 0, size, size)
        self._pixels = np.empty((size, size, 3), np.uint8)
        with explain_rendering_failure():
            self._view = Camera(physics, size, size, camera)
            self._contexts = physics.contexts
            self.render()

    def render(self) -> np.ndarray:
        self._view.update()
        with self._contexts.gl.make_current() as context:
            context.call(self._draw)
        return self._pixels[::-1].copy()

    def _draw(self) -> None:
        mujoco.mjr_render(self._viewport, self._view.scene.ptr, self._contexts.mujoco.ptr)
        # Reading holds the interpreter's lock while it waits. Waiting here lets other threads draw.
        mujoco.mjr_finish()
        mujoco.mjr_readPixels(self._pixels, None, self._viewport, self._contexts.mujoco.ptr)


def _restore_published_floor(model: Any) -> None:
    """MuJoCo 3.12 moved the floor's checker pattern. The published datasets show the old one."""
    if tuple(map(int, mujoco.mj_versionString().split(".")[:2])) < FLOOR_MOVED_IN_VERSION:
        return
    planes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE)
    grid = mujoco.mj_name2id(model.ptr, mujoco.mjtObj.mjOBJ_TEXTURE, "grid")
    if grid < 0 or not planes.size:
        return
    shape = (model.tex_height[grid], model.tex_width[grid], model.tex_nchannel[grid])
    texture = model.tex_data[model.tex_adr[grid] :][: np.prod(shape)].reshape(shape)
    half_extents = model.geom_size[planes[0], [1, 0]]
    shift = np.rint(np.multiply(shape[:2], half_extents + 1) / 2).astype(int)
    texture[:] = np.roll(texture, shift, axis=(0, 1))
