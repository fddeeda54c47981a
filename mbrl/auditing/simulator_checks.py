"""Whether a simulator is the one that a dataset came from."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from mbrl.auditing.task_checks import holds_own_rewards
from mbrl.data.episodes import Episodes
from mbrl.data.findings import Finding
from mbrl.data.trajectories import from_episodes
from mbrl.envs.families.base import Family
from mbrl.envs.spaces import Env, EnvFactory, looks_vary
from mbrl.errors import MbrlError
from mbrl.types import IMAGE

POSES, RESETS, CONTROLS, STEPS = 12, 24, 8, 40
# In levels of 255. Renderers differ by about 2, and the floor that MuJoCo 3.12 moved by 5 to 8.
LOOK_TOLERANCE, LARGEST_PIXEL_ERROR = 3.5, 20
REWARD_TOLERANCE, STATE_TOLERANCE = 1e-2, 2e-2


def against_simulator(data: Episodes, make_env: EnvFactory) -> Iterator[Finding]:
    """The environment must have the data's shapes. Nothing here reaches learning."""
    with closing(make_env()) as env:
        if isinstance(env, Family) and "task" in data.extras:
            try:
                holds_own_rewards(env, from_episodes(data))
            except MbrlError as refusal:
                yield Finding("simulator_reward", str(refusal), fatal=True)
        _, info = env.reset(seed=0)
        can_pose = env.has_wrapper_attr("observe_state") and data.physics is not None
        if (
            can_pose
            and data.physics is not None
            and np.shape(info["physics"]) != data.physics.shape[1:]
        ):
            can_pose = False
            yield Finding(
                "simulator_dynamics",
                f"The data's physics states have shape {data.physics.shape[1:]}, and the "
                f"simulator's {np.shape(info['physics'])}. Check env.",
            )
        if IMAGE in data.observation:
            # A state does not say which look its episode drew.
            by_pose = can_pose and not looks_vary(make_env)
            error = _error_in_poses(data, env) if by_pose else _error_at_resets(data, env)
            if error > LOOK_TOLERANCE:
                yield Finding(
                    "simulator_look",
                    f"The simulator does not look like the data: frames differ by {error:.1f} of "
                    f"255 on average, where up to {LOOK_TOLERANCE:g} is usual. A policy scored in "
                    "it sees what it was not trained on. Check env, env.camera and env.look.",
                )
        if can_pose:
            yield from _replay(data, env)


def _spread(rows: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _error_in_poses(data: Episodes, env: Env) -> float:
    assert data.physics is not None
    rows, observe = (
        _spread(np.arange(len(data.reward)), POSES),
        env.get_wrapper_attr("observe_state"),
    )
    drawn = np.stack([observe(state)[IMAGE] for state in data.physics[rows]])
    logged = data.observation[IMAGE][rows]
    difference = drawn.astype(np.int16) - logged
    return float(np.abs(difference).mean())


def _error_at_resets(data: Episodes, env: Env) -> float:
    """How much further first frames are from the nearest fresh start than other starts are."""
    fresh = np.stack([env.reset(seed=seed)[0][IMAGE] for seed in range(RESETS + CONTROLS)])
    starts = fresh[:RESETS].astype(np.int16)

    def distance(frames: np.ndarray) -> float:
        # Poses are unknown, so a pixel of a body that lies elsewhere counts only so much.
        errors = (np.abs(starts - frame).mean(-1).clip(max=LARGEST_PIXEL_ERROR) for frame in frames)
        return float(np.median([error.mean((1, 2)).min() for error in errors]))

    return distance(data.observation[IMAGE][_spread(data.starts, POSES)]) - distance(fresh[RESETS:])


def _replay(data: Episodes, env: Env) -> Iterator[Finding]:
    """Put the simulator in logged states, and take the logged actions from them."""
    assert data.physics is not None
    physics, space = data.physics, data.shapes.actions
    is_step = ~data.is_first
    rows = np.flatnonzero(is_step & np.roll(is_step, 1) & np.roll(is_step, -1))
    # Half from rows that earned something, since a sparse reward is mostly zero in any task.
    rows = np.union1d(_spread(rows, STEPS // 2), _spread(rows[data.reward[rows] != 0], STEPS // 2))
    if not len(rows):
        return

    def errors(lag: int) -> np.ndarray:
        """Relative to the size of a step, and of a reward."""
        gaps = []
        for row in rows:
            env.reset(seed=0)
            env.get_wrapper_attr("observe_state")(physics[row - 1])
            _, reward, _, _, info = env.step(space.restore(data.action[row + lag]))
            step = physics[row] - physics[row - 1]
            moved = np.linalg.norm(step) + 1e-3
            missed = abs(float(reward) - data.reward[row]) / (abs(data.reward[row]) + 1e-2)
            gaps.append((np.linalg.norm(info["physics"] - physics[row]) / moved, missed))
        # Not the largest: contacts make the odd step sensitive to rounding.
        return np.quantile(gaps, 0.75, axis=0)

    state_error, reward_error = errors(0)
    if state_error > STATE_TOLERANCE:
        lag = next((lag for lag in (-1, 1) if errors(lag)[0] <= STATE_TOLERANCE), None)
        advice = "Check env and its action_repeat."
        if lag:
            advice = f"It does if actions are shifted by a row: set data.action_shift={-lag}."
        yield Finding(
            "shifted_actions" if lag else "simulator_dynamics",
            "The simulator does not reproduce the data's steps and rewards: from a logged state "
            f"and action, it misses the next state by {state_error:.0%} of the step. {advice}",
        )
    elif reward_error > REWARD_TOLERANCE:
        yield Finding(
            "simulator_reward",
            "The simulator reproduces the data's steps, but not its rewards: they are off by "
            f"{reward_error:.0%}. They may be of another task, scaled, or shifted by a row.",
        )
