"""The datasets that ship with the package, as physics states or the policies that make them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from mbrl.benchmarks.frames import with_frames
from mbrl.benchmarks.generated import generated_recording, learned_recording
from mbrl.benchmarks.names import BUNDLED, TRANSFER, Quality
from mbrl.data.episodes import Episodes, digest
from mbrl.data.recordings import Recording
from mbrl.envs.dmc import DMControl
from mbrl.envs.dmc_variants import VARIANTS
from mbrl.errors import choose
from mbrl.resources import BUNDLED_DATA

GENERATED_EPISODES = 100
SEEDS = {"random": 101, "medium": 102, "expert": 103}


def load_bundled(
    name: str,
    *,
    image_size: int = 64,
    episodes: int | None = None,
    proprio: Sequence[str] | Literal["all"] = (),
    pixels: bool = True,
) -> Episodes:
    """The first `episodes` of a bundled dataset, or all, with the state vectors in `proprio`."""
    domain, task, quality = choose("dataset", name, BUNDLED | TRANSFER)
    data = replace(_states(domain, task, quality, episodes), format="bundled")
    if proprio or not pixels:
        data = _with_vectors(data, domain, task, proprio or "all")
    return with_frames(data, partial(DMControl, domain, task), image_size) if pixels else data


def _states(domain: str, task: str, quality: Quality, episodes: int | None) -> Episodes:
    if task in VARIANTS[domain]:
        data = learned_recording(domain, task, episodes).episodes()
    elif quality == "medium_replay":
        data = Recording.load(BUNDLED_DATA / f"{domain}_{quality}.npz").episodes()
    elif quality == "medium_expert":
        half = episodes and (episodes + 1) // 2
        data = Episodes.join([_states(domain, task, each, half) for each in ("medium", "expert")])
        # They alternate, so that the first few episodes are a mixture too.
        data = data.select(np.arange(len(data)).reshape(2, -1).T.ravel())
    else:
        collector = None if quality == "random" else BUNDLED_DATA / f"{domain}_{quality}_actor.npz"
        count = min(episodes or GENERATED_EPISODES, GENERATED_EPISODES)
        recording = generated_recording(
            domain, task, collector, episodes=count, seed=SEEDS[quality]
        )
        data = recording.episodes()
    return data.select(np.arange(len(data))[:episodes])


def _with_vectors(
    data: Episodes, domain: str, task: str, keys: Sequence[str] | Literal["all"]
) -> Episodes:
    physics = np.asarray(data.physics)
    with closing(DMControl(domain, task)) as env:
        offered = env.observe_state(physics[0])
        keys = sorted(offered) if keys == "all" else keys
        for key in keys:
            choose("data.proprio key", key, offered)
        rows = [env.observe_state(state) for state in physics]
    vectors = {key: np.stack([row[key] for row in rows]) for key in keys}
    return replace(data, observation=vectors, digests=dict.fromkeys(keys, digest(physics)))
