"""The `data` config group. Each choice gives way to the user's own files, if `path` names any."""

from contextlib import closing
from dataclasses import fields, replace
from typing import Literal, TypeAlias

from mbrl.benchmarks.bundled import load_bundled
from mbrl.benchmarks.frames import with_frames
from mbrl.benchmarks.names import Quality
from mbrl.benchmarks.vd4rl import fetch_vd4rl
from mbrl.data.episodes import Episodes
from mbrl.data.files.sources import find_sources
from mbrl.data.loading import read_dataset
from mbrl.data.options import Options
from mbrl.envs.spaces import EnvFactory, actions_of
from mbrl.errors import MbrlError
from mbrl.types import IMAGE, Count

Paths: TypeAlias = str | list[str] | None
RENDERED_SIZE = 64
BUNDLED_OPTIONS = ("pixels", "proprio", "image_size")


def open_files(options: Options, make_env: EnvFactory | None = None, *, path: Paths) -> Episodes:
    """An environment gives its action bounds, and draws the frames of logged physics states."""
    if path is None:
        raise MbrlError("data=files needs data.path.")
    if make_env is None:
        return read_dataset(path, options)
    find_sources(path)  # A mistyped path need not wait for a simulator.
    with closing(make_env()) as env:
        actions, can_draw = actions_of(env), env.has_wrapper_attr("observe_state")
        data = read_dataset(path, options, actions)
        if not (can_draw and options.pixels) or data.physics is None or IMAGE in data.observation:
            return data
        env.get_wrapper_attr("observe_state")(data.physics[0])  # Another task's would not fit.
    seen = data if options.proprio else replace(data, observation={}, digests={})
    return with_frames(seen, make_env, options.image_size or RENDERED_SIZE)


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
    for key in (each.name for each in fields(options) if each.name not in BUNDLED_OPTIONS):
        if getattr(options, key) != getattr(Options(), key):
            raise MbrlError(f"data.{key} says how to read files, and {name} is bundled.")
    return load_bundled(
        name,
        image_size=options.image_size or RENDERED_SIZE,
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
    resolution: Literal[64, 84] = 64,
    folder: str | None = None,
    path: Paths = None,
) -> Episodes:
    if path is None:
        files = fetch_vd4rl((folder or f"main/{task}/{quality}/{resolution}px").strip("/"))
        path = list(map(str, files))
    return open_files(options, make_env, path=path)
