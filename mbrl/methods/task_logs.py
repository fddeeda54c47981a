"""From a dataset of tasks to what BOReL learns from: checked, paid and ready to be mixed."""

from pathlib import Path
from typing import Literal

from mbrl.auditing.task_checks import holds_own_rewards
from mbrl.data.episodes import Episodes
from mbrl.data.loading import read_dataset
from mbrl.data.options import Options
from mbrl.data.trajectories import Logged, from_episodes, layout_of
from mbrl.envs.families.base import Family
from mbrl.errors import MbrlError
from mbrl.replay.mixing import TaskSampler, policy_replaying, relabel, reward_relabelling
from mbrl.training.belief_stages import Logs
from mbrl.training.task_scores import success_rate

type Mixing = Literal["relabel", "replay", "none"]
RELABELLED_AT_ONCE = 500


def paid_by(family: Family | None, data: Logged) -> Logged:
    """The logs with the family's own rewards and marks.

    The original tests the goal after a reset, so marks are always worked out again.
    """
    if family is None:
        return data
    is_own = holds_own_rewards(family, data)
    paid = data._replace(reward=data.reward.copy(), ends_value=data.ends_value.copy())
    for start in range(0, len(data.task), RELABELLED_AT_ONCE):
        relabel(paid.take(slice(start, start + RELABELLED_AT_ONCE)), family)
    return paid._replace(reward=data.reward) if is_own else paid


def prepare_logs(
    data: Episodes, family: Family | None, mixing: Mixing, replayed: str | Path, most: int | None
) -> Logs:
    sampler, mixer = TaskSampler(paid_by(family, from_episodes(data)), most), None
    if mixing == "replay":
        mixer = policy_replaying(sampler, _replayed(replayed, sampler, family))
    elif mixing == "relabel" and family:
        mixer = reward_relabelling(sampler, family)
    return Logs(sampler, mixer, data.summary() | _summary(sampler, family))


def collected(folder: Path, trajectories: int) -> Episodes:
    if len(data := read_dataset(folder, Options())) != trajectories:
        raise MbrlError(
            f"{folder} has {len(data):,} of the {trajectories:,} trajectories collected."
        )
    return data


def _replayed(folder: str | Path, own: TaskSampler, family: Family | None) -> TaskSampler:
    data = from_episodes(read_dataset(folder, Options()))
    if layout_of(data) != layout_of(own.data):
        raise MbrlError(f"{folder} has {layout_of(data)}, but the data has {layout_of(own.data)}.")
    return TaskSampler(paid_by(family, data))


def _summary(sampler: TaskSampler, family: Family | None) -> dict[str, float]:
    facts = {
        "tasks": len(sampler.tasks),
        "return_mean": sampler.data.reward.sum(1, float).mean().item(),
    }
    return facts | (success_rate(family, sampler.data) if family else {})


def check_mixing(
    mixing: Mixing, family: Family | None, *, is_collected: bool, replayed: str | None
) -> None:
    if mixing == "relabel" and family is None:
        raise MbrlError(
            "method.mixing=relabel needs the family's reward function. With env=none, set "
            "method.mixing=none."
        )
    if mixing == "relabel" and family and family.differs_in_dynamics:
        raise MbrlError(
            f"The tasks of {type(family).__name__} differ in dynamics, so one task's steps cannot "
            "be relabelled for another. Use policy replaying: method.mixing=replay."
        )
    if (mixing == "replay" and not is_collected) != bool(replayed):
        raise MbrlError(
            "method.replayed names the folder of replayed policies that goes with data.path. It "
            "is needed exactly when there is a data.path and method.mixing=replay."
        )
    if (
        mixing != "none"
        and family
        and (family.tries < 2 or (is_collected and family.training_tasks < 2))
    ):
        raise MbrlError("Mixing needs two or more tasks and tries. Set method.mixing=none.")
