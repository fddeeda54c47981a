"""dm_control with the static distractions of Stone et al. (2021), as V-D4RL uses them."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from mbrl.envs.backgrounds import SIDE, list_backgrounds, load_background
from mbrl.envs.dmc import DMControl
from mbrl.envs.installing import import_mujoco
from mbrl.envs.rendering import Look, View
from mbrl.errors import choose
from mbrl.types import Count, Natural

Distraction = Literal["camera", "colour", "background"]
# The scale of camera and colour changes, and how many backgrounds there are.
DIFFICULTIES = {"easy": (0.1, 4), "medium": (0.2, 8), "hard": (0.3, None)}
FLOOR_OPACITIES, USUAL_FLOOR_OPACITY = {"walker": 1.0, "cheetah": 1.0, "reacher": 0.0}, 0.3


class DistractingControl(DMControl):
    """Each episode draws its own look, and keeps it. Dynamics and rewards do not change.

    `held_out` takes other backgrounds. With a `fixed_seed`, every episode has one look, even then.
    """

    def __init__(
        self,
        domain: str,
        task: str,
        *,
        difficulty: Literal["easy", "medium", "hard"] = "easy",
        distractions: Sequence[Distraction] = get_args(Distraction),
        davis: str | None = None,
        fixed_seed: Natural | None = None,
        held_out: bool = False,
        image_size: Count | None = None,
        action_repeat: Count = 2,
        camera: Natural = 0,
        flat_state: bool = False,
        pixels_only: bool = False,
        max_steps: Count | None = None,
    ) -> None:
        self._scale, count = choose("difficulty", difficulty, DIFFICULTIES)
        for each in distractions:
            choose("distraction", each, dict.fromkeys(get_args(Distraction)))
        self._distractions, self._fixed_seed, self._camera_id = distractions, fixed_seed, camera
        self._backgrounds = list_backgrounds(davis, held_out and fixed_seed is None)[:count]
        self._floor_opacity = FLOOR_OPACITIES.get(domain, USUAL_FLOOR_OPACITY)
        super().__init__(
            domain,
            task,
            image_size=image_size,
            action_repeat=action_repeat,
            camera=camera,
            flat_state=flat_state,
            pixels_only=pixels_only,
            max_steps=max_steps,
        )
        self._colours = self.physics.model.mat_rgba[:, :3].copy()
        self._draw_look(0)

    def _open_camera(self, camera: int | str | View, size: int | None, look: Look) -> None:
        if "background" in self._distractions:
            model = self.physics.named.model
            # A square sky shows on all six faces. Its size is fixed when it is first drawn.
            model.tex_height["skybox"] = model.tex_width["skybox"] = SIDE
            model.mat_rgba["grid", "a"] = self._floor_opacity
        super()._open_camera(camera, size, look)

    def _begin(self, seed: int) -> None:
        super()._begin(seed)
        self._draw_look(seed)

    def _draw_look(self, seed: int) -> None:
        random = np.random.default_rng(seed if self._fixed_seed is None else self._fixed_seed)
        scale, colours = self._scale, self._colours
        self._pose = random.random(4)
        tinted = random.uniform((colours - scale).clip(0, 1), (colours + scale).clip(0, 1))
        if "colour" in self._distractions:
            self.physics.model.mat_rgba[:, :3] = tinted
        if "background" in self._distractions and self._camera is not None:
            background = self._backgrounds[random.integers(len(self._backgrounds))]
            self._set_sky(load_background(background))

    def _set_sky(self, picture: np.ndarray) -> None:
        model, contexts = self.physics.model, self.physics.contexts
        sky = model.name2id("skybox", "texture")
        model.tex_data[model.tex_adr[sky] :][: picture.size] = picture.ravel()
        with contexts.gl.make_current() as gl:
            gl.call(import_mujoco("mujoco").mjr_uploadTexture, model.ptr, contexts.mujoco.ptr, sky)

    def _frame(self) -> np.ndarray:
        if "camera" not in self._distractions:
            return super()._frame()
        data = self.physics.data
        position, axes = data.cam_xpos[self._camera_id], data.cam_xmat[self._camera_id]
        stock = position.copy(), axes.copy()
        distance = float(np.linalg.norm(position - data.subtree_com[1]))
        position[:], axes[:] = _orbit(*stock, distance, self._scale, self._pose)
        frame = super()._frame()
        position[:], axes[:] = stock
        return frame


def _orbit(
    position: np.ndarray, axes: np.ndarray, distance: float, scale: float, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Swing a camera about the point that it sees at `distance`, and never below that point.

    `pose` is where each of its turn, rise, roll and zoom lies in its range, from 0 to 1.
    """
    axes, most = axes.reshape(3, 3), scale * np.pi / 2
    height = np.arcsin(axes[2, 2].clip(0, 1))
    low = np.array([-most, -min(most, height), -most, 1 - 0.5 * scale])
    high = np.array([most, min(most, np.pi / 2 - height), most, 1 + 1.5 * scale])
    turn, rise, roll, zoom = low + pose * (high - low)
    about_world, about_own = (
        Rotation.from_euler("z", turn),
        Rotation.from_euler("XZ", [-rise, roll]),
    )
    moved = about_world.as_matrix() @ axes @ about_own.as_matrix()
    return position + distance * (zoom * moved[:, 2] - axes[:, 2]), moved.ravel()
