"""BOReL's format: a folder for each task, named by its goal, with a `.npy` file for each array."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from mbrl.data.episodes import Episodes
from mbrl.data.files.container import MOST_ROWS, reading
from mbrl.data.files.sources import EXTENSIONS, Given, natural_order, walk
from mbrl.data.findings import Findings
from mbrl.data.options import Options
from mbrl.data.tables import first_bad_row
from mbrl.data.trajectories import Logged, Trajectories, layout_of, to_episodes
from mbrl.errors import MbrlError
from mbrl.files import atomic_path

FORMAT, FORMAT_VERSION = "borel", 1
ARRAYS = ("obs", "next_obs", "actions", "rewards", "terminals")
DENSE_REWARDS = ("reward_goal", "reward_ctrl")
NOTES = "task.json"
FILE_NAMES = {f"{name}.npy" for name in (*ARRAYS, *DENSE_REWARDS)}
GOAL = re.compile(r"(?:goal|task)((?:_[-+]?[0-9]+\.?[0-9]*(?:e[-+]?[0-9]{1,2})?)+)$")
IGNORED_OPTIONS = ("pixels", "proprio", "time_limit", "discrete")


def find_task_folders(given: Given | Sequence[Given]) -> list[Path]:
    """None, if `given` is data of another kind."""
    items = given if isinstance(given, list | tuple) else [given]
    roots = [Path(item).expanduser() for item in items if isinstance(item, str | Path)]
    found = {root: _folders_in(root) for root in roots if root.is_dir()}
    if not any(found.values()):
        return []
    for item in items:
        if not (isinstance(item, str | Path) and found.get(Path(item).expanduser())):
            raise MbrlError(f"{str(item)[:200]} holds no task folders, as the other paths do.")
    for root, folders in found.items():
        if len(sets := sorted({str(_task_folder(each).parent) for each in folders})) > 1:
            raise MbrlError(f"{root} holds several sets of tasks. Name one of: {', '.join(sets)}.")
    ordered = (each for folders in found.values() for each in sorted(folders, key=natural_order))
    return list({folder.resolve(): folder for folder in ordered}.values())


def read_task_folders(
    folders: Sequence[Path], options: Options, findings: Findings
) -> Episodes | None:
    """Unless `findings` is strict, a folder that cannot be read is left out."""
    for key in (each.name for each in fields(options) if each.name not in IGNORED_OPTIONS):
        if getattr(options, key) != getattr(Options(), key):
            raise MbrlError(f"data.{key} does not apply to task folders, such as {folders[0]}.")
    layouts, counts, rows, is_one_hot = dict[Path, str](), dict[Path, int](), 0, True
    for folder in folders:
        with findings.catching("unreadable"):
            arrays = _open(folder)
            if (rows := rows + arrays["rewards"].size) > MOST_ROWS:
                raise MbrlError(f"{folder} takes the dataset past the limit of {MOST_ROWS:,} rows.")
            task = _trajectories(folder, arrays, options.time_limit)
            layouts[folder], counts[folder] = layout_of(task), len(task.task)
            is_one_hot &= bool(
                np.isin(task.action, (0, 1)).all() and (task.action.sum(2) == 1).all()
            )
    if not layouts:
        return None
    ((usual, _),) = Counter(layouts.values()).most_common(1)
    for folder in [folder for folder, layout in layouts.items() if layout != usual]:
        del counts[folder]
        findings.refuse("unreadable", f"{folder} has {layouts[folder]}, but most have {usual}.")
    # Read again, so that no more than one folder is in memory beside the dataset.
    return to_episodes(
        (_trajectories(folder, _open(folder), options.time_limit) for folder in counts),
        sum(counts.values()),
        discrete=is_one_hot if options.discrete is None else options.discrete,
        format=FORMAT,
        origins=[name for folder, count in counts.items() for name in [str(folder)] * count],
        problems=list(findings),
    )


def save_task_folder(data: Logged, root: Path, number: int) -> Path:
    """Trajectories of one task, as the original writes them, but with each try's true start."""
    goal = "_".join(f"{value:.3f}" for value in data.task[0])
    folder = root / f"seed_{number}_goal_{goal}"
    has_ended = np.pad(data.arrival[:, :-1, -1:], ((0, 0), (1, 0), (0, 0)))
    arrays = {
        "obs": np.concatenate([data.state, has_ended], -1),
        "next_obs": data.arrival,
        "actions": data.action,
        "rewards": data.reward,
        "terminals": data.ends_value.astype(np.uint8),
    }
    notes = {
        "format_version": FORMAT_VERSION,
        "task": data.task[0].tolist(),
        "trajectory_steps": data.reward.shape[1],
        "has_jumps": bool(data.is_jump.any()),
    }
    with atomic_path(folder / NOTES) as partial:
        partial.write_text(json.dumps(notes))
    for name, array in arrays.items():
        with atomic_path(folder / f"{name}.npy") as partial:
            np.save(partial, array.reshape(data.reward.size, -1))
    return folder


def _folders_in(root: Path) -> set[Path]:
    files = list(walk(root, (".npy", *EXTENSIONS)))
    folders = {file.parent for file in files if file.name in FILE_NAMES}
    is_named = any(GOAL.search(_task_folder(each).name) for each in folders)
    if not is_named and any(file.suffix != ".npy" for file in files):
        return set()  # Another format's logs, with a stray array beside them.
    # A folder that has lost all its arrays is a fault too.
    beside = (each for parent in {x.parent for x in folders - {root}} for each in parent.iterdir())
    return folders | {each for each in beside if each.is_dir() and GOAL.search(each.name)}


def _task_folder(folder: Path) -> Path:
    """The original keeps replayed policies a level down, in task_<goal>/policy_<j>."""
    folder = folder.absolute()
    return folder.parent if folder.name.startswith("policy_") else folder


def _open(folder: Path) -> dict[str, np.ndarray]:
    """Mapped, so that their sizes are known before any is read. Nothing is unpickled."""

    def mapped(name: str) -> np.ndarray:
        if not (path := folder / f"{name}.npy").exists():
            raise MbrlError(f"The task folder {folder} has no {path.name}.")
        with reading(path):
            array = np.load(path, mmap_mode="r")
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or not array.size:
            raise MbrlError(f"{path} does not hold rows of numbers.")
        return array.reshape(-1, 1) if array.ndim < 2 else array

    # Beside these, the original leaves a rewards.npy that it worked out for the wrong goal.
    is_dense = (folder / "reward_goal.npy").exists()
    names = [name for name in ARRAYS if not (is_dense and name == "rewards")]
    arrays = {name: mapped(name) for name in (*names, *DENSE_REWARDS * is_dense)}
    is_wide = any(x.shape[-1] != 1 for k, x in arrays.items() if k.startswith(("rew", "term")))
    leading = {array.shape[:-1] for array in arrays.values()}
    if is_wide or len(leading) > 1 or arrays["obs"].shape != arrays["next_obs"].shape:
        listing = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise MbrlError(f"The arrays in {folder} do not fit together: {listing}.")
    if is_dense:
        arrays["rewards"] = np.add(*map(arrays.pop, DENSE_REWARDS))
    return arrays


def _trajectories(folder: Path, arrays: dict[str, np.ndarray], steps: int | None) -> Logged:
    task, noted_steps, has_jumps = _notes(folder)
    if steps and noted_steps not in (None, steps):
        raise MbrlError(f"data.time_limit={steps}, but {folder} has trajectories of {noted_steps}.")
    steps = noted_steps or steps
    if arrays["obs"].ndim == 3:
        steps = len(arrays["obs"])
        # Time-major, with another model's beliefs after the mark of each try's end.
        marks = [n for n, column in enumerate(arrays["next_obs"][:, 0].T) if _period(column)]
        if not marks:
            raise MbrlError(f"{folder}: no column of next_obs.npy marks the ends of tries in time.")
        arrays |= {name: arrays[name][..., : marks[-1] + 1] for name in ("obs", "next_obs")}
        arrays = {k: x.swapaxes(0, 1).reshape(x[..., 0].size, -1) for k, x in arrays.items()}
    with np.errstate(over="ignore"):  # What overflows is reported as not finite.
        arrays = {name: np.array(array, np.float32) for name, array in arrays.items()}
    for name, array in arrays.items():
        if (row := first_bad_row(array)) is not None:
            raise MbrlError(f"{folder}: {name}.npy is not finite in row {row}.")
    if (largest := np.abs(arrays["actions"]).max()) > 1 + 1e-5:
        raise MbrlError(f"{folder}: actions.npy reaches {largest:g}, outside [-1, 1].")
    seen, arrival = arrays["obs"], arrays["next_obs"]
    if horizon := _period(arrival[:, -1]):
        # Only a trajectory's first observation follows the end of a try and does not show it.
        is_first = seen[horizon::horizon, -1] == 0
        steps = steps or horizon * (1 + int(np.append(is_first, True).argmax()))
    elif steps is None:
        raise MbrlError(
            f"The last column of next_obs.npy in {folder} does not mark the end of each try. If "
            "a trajectory is one try, give its steps as data.time_limit."
        )
    else:
        horizon, seen = steps, np.pad(seen, ((0, 0), (0, 1)))
        arrival = np.column_stack([arrival, np.arange(1, len(seen) + 1) % steps == 0])
    if len(seen) % steps or steps % horizon:
        raise MbrlError(
            f"{folder} has {len(seen):,} rows, which is not a whole number of trajectories of "
            f"{steps} steps, in tries of {horizon}."
        )
    state, arrival, action, reward, ends_value = (
        array.reshape(-1, steps, array.shape[1])
        for array in (seen[:, :-1], arrival, *(arrays[name] for name in ARRAYS[2:]))
    )
    if has_jumps is None:
        starts, ends = state[:, horizon::horizon], arrival[:, horizon - 1 : -1 : horizon, :-1]
        has_jumps = np.array_equal(starts, ends)
    is_jump = np.zeros(state.shape[:2], bool)
    is_jump[:, horizon::horizon] = has_jumps
    tasks = np.tile(task, (len(state), 1))
    return Trajectories(
        tasks, state, action, reward[..., 0], arrival, ends_value[..., 0] != 0, is_jump
    )


def _period(flags: np.ndarray) -> int | None:
    """If they are 1 in every nth row and 0 in the others, n."""
    period = int(flags.argmax()) + 1
    return period if (flags == (np.arange(1, len(flags) + 1) % period == 0)).all() else None


def _notes(folder: Path) -> tuple[np.ndarray, int | None, bool | None]:
    """The task, and what only our own folders say: a trajectory's steps, and if it has jumps."""
    if (path := folder / NOTES).exists():
        with reading(path):
            notes = json.loads(path.read_bytes())
            if notes["format_version"] > FORMAT_VERSION:
                raise MbrlError(f"{folder} is in a newer format than this version of mbrl reads.")
            task = np.array(notes["task"], np.float32).reshape(-1)
            return task, max(int(notes["trajectory_steps"]), 1), bool(notes["has_jumps"])
    if not (match := GOAL.search(_task_folder(folder).name)):
        raise MbrlError(f"Cannot read a goal from the name of {folder}, as in seed_0_goal_0.6_0.8.")
    return np.array(match[1].split("_")[1:], np.float32), None, None
