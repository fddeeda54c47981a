"""Writers for each format, from episodes as Gymnasium gives them. None uses mbrl's own code."""

import io
import json
from typing import NamedTuple

import h5py
import numpy as np
from PIL import Image


class Played(NamedTuple):
    """n + 1 observations, and the n actions and rewards between them."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool

    def at_end(self, value=True):
        return (np.arange(len(self.rewards)) == len(self.rewards) - 1) & value


def played(steps, terminated=False, *, seed=0, pixels=True, side=8):
    random = np.random.default_rng(seed)
    if pixels:
        observations = random.integers(256, size=(steps + 1, side, side, 3), dtype=np.uint8)
    else:
        observations = random.normal(size=(steps + 1, 5)).astype(np.float32)
    actions = random.uniform(-1, 1, (steps, 2)).astype(np.float32)
    return Played(observations, actions, random.normal(size=steps).astype(np.float32), terminated)


def transitions(data):
    """(o, a, r, o', terminal) as lists, of the dataset's only observation."""
    (seen,) = data.observation.values()
    return [
        [np.asarray(x).tolist() for x in (seen[t - 1], a, r, seen[t], terminal)]
        for t, (a, r, terminal) in enumerate(
            zip(data.action, data.reward, data.is_terminal, strict=True)
        )
        if not data.is_first[t]
    ]


def expected_transitions(episodes, has_last_observation=True):
    rows = []
    for e in episodes:
        seen = e.observations.tolist()
        columns = (seen, e.actions.tolist(), e.rewards.tolist(), seen[1:], e.at_end(e.terminated))
        rows += [list(row) for row in zip(*columns, strict=False)]
        if not has_last_observation and e.terminated:
            rows[-1][3] = rows[-1][0]
        elif not has_last_observation:
            rows.pop()
    return rows


def led_to(e):
    def pad(values):
        return np.concatenate([np.zeros_like(values[:1]), values])

    discount = 1.0 - pad(e.at_end(e.terminated))
    return {"action": pad(e.actions), "reward": pad(e.rewards), "discount": discount}


def flat(episodes, **columns):
    return {key: np.concatenate([get(e) for e in episodes]) for key, get in columns.items()}


def channels_first(observations):
    return observations.transpose(0, 3, 1, 2) if observations.ndim == 4 else observations


def stacked(frames, count=3):
    """[N, count, ...], oldest first, with the first frame repeated at the start."""
    return frames[(np.arange(len(frames))[:, None] + np.arange(1 - count, 1)).clip(0)]


def write_hdf5(path, arrays, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for key, value in arrays.items():
            file[key] = value
        for key, value in attributes.items():
            file["data"].attrs[key] = value
    return path


def dreamer(folder, episodes):
    for index, e in enumerate(episodes):
        key = "image" if e.observations.ndim == 4 else "state"
        np.savez_compressed(folder / f"{index}.npz", **{key: e.observations}, **led_to(e))


def drqv2(folder, episodes, **extra):
    for index, e in enumerate(episodes):
        seen, arrays = channels_first(e.observations), led_to(e)
        if seen.ndim == 4:
            seen = stacked(seen).reshape(len(seen), -1, *seen.shape[2:])
        columns = {key: arrays[key][:, None] for key in ("reward", "discount")}
        more = {key: get(e) for key, get in extra.items()}
        np.savez(folder / f"{index}.npz", observation=seen, **arrays | columns | more)


def exorl(folder, episodes):
    drqv2(folder, episodes, physics=lambda e: np.ones((len(e.observations), 3)))


def vd4rl(folder, episodes):
    arrays = flat(
        episodes,
        observation=lambda e: channels_first(e.observations),
        step_type=lambda e: np.r_[0.0, 1 + e.at_end()],
        **{key: lambda e, key=key: led_to(e)[key] for key in ("action", "reward", "discount")},
    )
    write_hdf5(folder / "shard_0.hdf5", arrays)


def table(episodes, **more):
    return flat(
        episodes,
        observations=lambda e: e.observations[:-1],
        actions=lambda e: e.actions,
        rewards=lambda e: e.rewards,
        terminals=lambda e: e.at_end(e.terminated),
        **more,
    )


def d4rl(folder, episodes):
    # With no timeouts, only the next observations show where an episode was cut.
    write_hdf5(folder / "d.hdf5", table(episodes, next_observations=lambda e: e.observations[1:]))


def d4rl_without_next(folder, episodes):
    write_hdf5(folder / "d.hdf5", table(episodes, timeouts=lambda e: e.at_end(not e.terminated)))


def d3rlpy(folder, episodes):
    arrays = table(episodes, episode_terminals=lambda e: e.at_end().astype(np.float32))
    arrays["observations"] = channels_first(arrays["observations"])
    write_hdf5(folder / "d.h5", arrays | {"discrete_action": False, "version": "1.0"})


def minari(folder, episodes, action_space=None, jpeg=False):
    arrays = {}
    for index, e in enumerate(episodes):
        seen = e.observations
        if jpeg:
            seen = np.empty(len(seen), h5py.vlen_dtype(np.uint8))
            for row, frame in enumerate(e.observations):
                Image.fromarray(frame).save(file := io.BytesIO(), "JPEG")
                seen[row] = np.frombuffer(file.getvalue(), np.uint8)
        columns = {"observations": seen, "actions": e.actions, "rewards": e.rewards}
        columns["terminations"] = e.at_end(e.terminated)
        columns["truncations"] = e.at_end(not e.terminated)
        arrays |= {f"episode_{index}/{key}": value for key, value in columns.items()}
    write_hdf5(folder / "data" / "main_data.hdf5", arrays)
    space = action_space or {"type": "Box", "low": [-1, -1], "high": [1, 1]}
    (folder / "data" / "metadata.json").write_text(json.dumps({"action_space": json.dumps(space)}))


def robomimic(folder, episodes, has_next=True):
    arrays = {"mask/train": np.array([b"demo_0"])}
    for index, e in enumerate(episodes):
        name = "agentview_image" if e.observations.ndim == 4 else "object"
        columns = {"actions": e.actions, "rewards": e.rewards, "dones": e.at_end(e.terminated) + 0}
        columns |= {f"obs/{name}": e.observations[:-1], "states": np.ones((len(e.rewards), 7))}
        columns |= {f"next_obs/{name}": e.observations[1:]} if has_next else {}
        arrays |= {f"data/demo_{index}/{key}": value for key, value in columns.items()}
    write_hdf5(folder / "image.hdf5", arrays, env_args="{}")


def robomimic_without_next(folder, episodes):
    robomimic(folder, episodes, has_next=False)


def libero(folder, episodes):
    """Each row holds an action and the observation after it, the first row too."""
    arrays = {}
    for index, e in enumerate(episodes):
        name, rows = "agentview_rgb" if e.observations.ndim == 4 else "ee_pos", led_to(e)
        rows["action"][0] = 0.5
        columns = {"actions": rows["action"], "rewards": rows["reward"]}
        columns |= {f"obs/{name}": e.observations, "dones": (1 - rows["discount"]).astype("u1")}
        columns |= {"obs/eye_in_hand_rgb": e.observations[::-1]} if e.observations.ndim == 4 else {}
        arrays |= {f"data/demo_{index}/{key}": value for key, value in columns.items()}
    write_hdf5(folder / "task_demo.hdf5", arrays, problem_info="{}")


WRITERS = [dreamer, drqv2, exorl, vd4rl, d4rl, minari, robomimic, libero]
WRITERS_WITHOUT_LAST_OBSERVATION = [d4rl_without_next, d3rlpy, robomimic_without_next]
