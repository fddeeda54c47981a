"""The datasets that ship with the package, as physics states."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from mbrl.benchmarks.frames import cached_frames, frames_key
from mbrl.data.episodes import Episodes
from mbrl.data.recordings import Recording
from mbrl.envs.dmc import DMControl
from mbrl.errors import choose
from mbrl.resources import BUNDLED_DATA
from mbrl.types import IMAGE

TASKS = {"walker_medium_replay": ("walker", "walk")}


def load_bundled(
    name: str, *, image_size: int = 64, episodes: int | None = None, proprio: Sequence[str] = ()
) -> Episodes:
    """The first `episodes` of a bundled dataset, or all, with the state vectors in `proprio`."""
    domain, task = choose("dataset", name, TASKS)
    recording = Recording.load(BUNDLED_DATA / f"{name}.npz")
    if episodes is not None:
        recording = recording.first_episodes(episodes)
    vectors = _state_vectors(domain, task, recording.physics, proprio) if proprio else {}
    return Episodes(
        {IMAGE: cached_frames(domain, task, recording.physics, image_size), **vectors},
        recording.action,
        recording.reward,
        recording.is_first,
        recording.is_terminal,
        rendered_from=frames_key(domain, task, recording.physics),
    )


def _state_vectors(
    domain: str, task: str, physics: np.ndarray, keys: Sequence[str]
) -> dict[str, np.ndarray]:
    with closing(DMControl(domain, task)) as env:
        for key in keys:
            choose("data.proprio key", key, env.observe_state(physics[0]))
        rows = [env.observe_state(state) for state in physics]
    return {key: np.stack([row[key] for row in rows]) for key in keys}
