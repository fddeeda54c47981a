"""The `data` config group. Each choice gives way to the user's own files, if `path` names any."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from typing import Literal

from mbrl.benchmarks.bundled import load_bundled
from mbrl.benchmarks.collected import collected_files
from mbrl.benchmarks.frames import observed, with_frames
from mbrl.benchmarks.generated import Learner, learned_recording
from mbrl.benchmarks.names import Quality
from mbrl.benchmarks.vd4rl import fetch_vd4rl
from mbrl.data.episodes import Episodes
from mbrl.data.files.sources import find_sources
from mbrl.data.loading import read_dataset
from mbrl.data.options import Options
from mbrl.data.task_folders import find_task_folders
from mbrl.envs.adapter import DEFAULT_IMAGE_SIZE
from mbrl.envs.spaces import Env, EnvFactory, actions_of
from mbrl.errors import MbrlError
from mbrl.types import IMAGE, Count, Natural, NonNegative

type Paths = str | list[str] | None
BUNDLED_OPTIONS = ("pixels", "proprio", "image_size")


def open_files(options: Options, make_env: EnvFactory | None = None, *, path: Paths) -> Episodes:
    """An environment gives its action bounds, and draws the frames of logged physics states."""
    if path is None:
        raise MbrlError("data=files needs data.path.")
    if make_env is None:
        return read_dataset(path, options)
    find_task_folders(path) or find_sources(path)  # A mistyped path need not wait for a simulator.
    with closing(make_env()) as env:
        actions, can_draw = actions_of(env), env.has_wrapper_attr("observe_state")
        data = read_dataset(path, options, actions)
        if not (can_draw and options.pixels) or data.physics is None or IMAGE in data.observation:
            return data
        env.get_wrapper_attr("observe_state")(data.physics[0])  # Another task's would not fit.
    seen = data if options.proprio else replace(data, observation={}, digests={})
    return with_frames(seen, make_env, _side(options))


def open_tasks(options: Options, *, path: Paths = None) -> Episodes | None:
    """With no `path` there is no data yet: the method collects its own."""
    if path is None:
        _refuse_file_options(options, "there is no data.path")
        return None
    return read_dataset(path, options)


def open_bundled(
    options: Options,
    make_env: EnvFactory | None = None,
    *,
    name: str,
    path: Paths = None,
    render_episodes: Count | None = None,
) -> Episodes:
    if path is not None:
        return open_files(options, make_env, path=path)
    _refuse_file_options(options, f"{name} is bundled")
    return load_bundled(
        name,
        image_size=_side(options),
        episodes=render_episodes,
        proprio=options.proprio,
        pixels=options.pixels,
    )


def open_vd4rl(
    options: Options,
    make_env: EnvFactory | None = None,
    *,
    task: Literal["walker_walk", "cheetah_run", "humanoid_walk"],
    quality: Quality,
    resolution: Literal[64, 84] | None = None,
    folder: str | None = None,
    path: Paths = None,
) -> Episodes:
    if path is None:
        resolution = resolution or (84 if options.image_size == 84 else 64)
        files = fetch_vd4rl((folder or f"main/{task}/{quality}/{resolution}px").strip("/"))
        path = list(map(str, files))
    return open_files(options, make_env, path=path)


def open_demonstrations(
    options: Options,
    make_env: EnvFactory | None = None,
    *,
    policy: str = "expert",
    noise: Sequence[NonNegative],
    episodes: Count,
    collection_seed: Natural = 0,
    path: Paths = None,
) -> Episodes:
    """Collected in the run's own environment on first use, and kept in the cache."""
    if path is None:
        if not noise:
            raise MbrlError("data.noise is empty. [0] collects with none.")
        drawing = _for_collecting(make_env, "demonstrations", _image_size(options))
        path = list(map(str, collected_files(drawing, policy, noise, episodes, collection_seed)))
    return open_files(options, make_env, path=path)


def open_sac_replay(
    options: Options,
    make_env: EnvFactory | None = None,
    *,
    episodes: Count,
    enough_return: float | None = None,
    entropy_per_action: float = -1.0,
    path: Paths = None,
) -> Episodes:
    """All that SAC saw, learning from state in the run's own environment, kept in the cache."""
    if path is not None:
        return open_files(options, make_env, path=path)
    _refuse_file_options(options, "sac_replay is made here")
    blind = _for_collecting(make_env, "sac_replay", None)
    if not hasattr(blind.func, "observe_state"):
        raise MbrlError(
            "data=sac_replay needs a simulator that can be put back in a recorded state: "
            "dm_control, Adroit or RoboDesk. Try data=demonstrations."
        )
    recording = learned_recording(blind, Learner(episodes, enough_return, entropy_per_action))
    data = replace(recording.episodes(), format="generated")
    return observed(data, blind, _image_size(options), options.proprio)


def _side(options: Options) -> int:
    return options.image_size or DEFAULT_IMAGE_SIZE


def _image_size(options: Options) -> int | None:
    return _side(options) if options.pixels else None


def _for_collecting(make_env: EnvFactory | None, name: str, size: int | None) -> partial[Env]:
    """A collector sees the state vectors, whatever the agent will."""
    if make_env is None:
        raise MbrlError(f"data={name} is made in the simulator. With env=none, give data.path.")
    call = partial(make_env, image_size=size)
    return partial(call, pixels_only=False) if call.keywords.get("pixels_only") else call


def _refuse_file_options(options: Options, reason: str) -> None:
    for key in (each.name for each in fields(options) if each.name not in BUNDLED_OPTIONS):
        if getattr(options, key) != getattr(Options(), key):
            raise MbrlError(f"data.{key} says how to read files, and {reason}.")
