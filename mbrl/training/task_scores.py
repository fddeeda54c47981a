"""Scoring a policy on many tasks at once, and pictures of how it adapts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from mbrl.agents.policy import Policy
from mbrl.collecting.references import reference_returns
from mbrl.collecting.trials import following, play, succeeds
from mbrl.data.trajectories import Logged
from mbrl.envs.families.base import Family
from mbrl.replay.beliefs import on_device, predicted_rewards
from mbrl.runtime.randomness import seeded
from mbrl.training.scores import Score, Trace
from mbrl.visuals.maps import Axes, Scene, belief_plot, path_plot, prediction_plot
from mbrl.world_models.belief import Belief

DRAWN_TASKS, MAPPED_TASKS = 5, 3
MAPPED_SHARES_OF_A_TRY = (0, 0.2, 0.4, 0.6, 1)


def score_on_tasks(policy: Policy, family: Family, task: np.ndarray, seed: int) -> TaskScore:
    """A belief starts from its prior for each task, and is never reset between tries."""
    with seeded(seed, policy.device):
        data = play(family, task, following(policy))
    traces = [Trace(rewards=rewards) for rewards in data.reward.tolist()]
    return TaskScore(traces, data, family, policy, seed)


@dataclass(frozen=True, repr=False)
class TaskScore(Score):
    """A return is the sum over a task's tries."""

    data: Logged
    family: Family
    policy: Policy
    seed: int

    def summary(self) -> dict[str, float]:
        returns = self.data.reward.reshape(len(self.episodes), self.family.tries, -1).sum(2)
        summary = {f"try_{n}_return": float(x) for n, x in enumerate(returns.mean(0), 1)}
        return super().summary() | summary | success_rate(self.family, self.data)

    def details(self) -> dict[str, Any]:
        with seeded(self.seed, self.policy.device):
            references = reference_returns(self.family, self.data.task)
        return super().details() | {
            "tasks": self.data.task.tolist(),
            "references": {
                name: {"return_mean": sum(tries), "try_returns": tries}
                for name, tries in references.items()
            },
        }

    @torch.no_grad()
    def plots(self) -> dict[str, bytes]:
        plots, shown = super().plots(), self._spread(DRAWN_TASKS)
        if axes := self.family.map_axes():
            plots["paths"] = path_plot(
                axes, [self._scene(shown, n) for n in range(len(shown.task))]
            )
        if isinstance(model := self.policy.filter, Belief):
            with seeded(self.seed, model.device):
                batch = on_device(shown, model.device)
                predicted = predicted_rewards(model, batch, model.beliefs(batch)[:, :-1])
                plots["predicted_rewards"] = prediction_plot(shown.reward, predicted.cpu().numpy())
                if axes:
                    plots["beliefs"] = self._belief_plot(model, axes)
        return plots

    def _spread(self, count: int) -> Logged:
        """Evenly over the tasks in order, and so not chosen by how well they went."""
        order = np.lexsort(self.data.task.T[::-1])
        rows = order[np.unique(((np.arange(count) + 0.5) * len(order) / count).astype(int))]
        return self.data.take(rows)

    def _scene(self, data: Logged, row: int, steps: int | None = None) -> Scene:
        horizon, reached = self.family.horizon, data.reached[row, :steps]
        paths = [
            np.vstack([data.state[row, start], reached[start : start + horizon]])[:, :2]
            for start in range(0, len(reached), horizon)
        ]
        return Scene(self.family.outline(data.task[row]), paths)

    def _belief_plot(self, model: Belief, axes: Axes) -> bytes:
        """The reward that it expects for standing still at each point."""
        shown, points = self._spread(MAPPED_TASKS), np.stack(np.meshgrid(*axes), -1)
        moments = sorted({round(share * self.family.horizon) for share in MAPPED_SHARES_OF_A_TRY})
        batch = on_device(shown, model.device)
        state = batch.state[:1, :1].repeat(1, points[..., 0].size, 1)
        state[..., :2] = torch.from_numpy(points).flatten(0, 1)
        still = state.new_zeros(*state.shape[:2], self.family.actions.size)
        rewards = [
            model.expected_reward(each[None], {"state": state, "action": still, "reached": state})
            for each in model.beliefs(batch)[:, moments].flatten(0, 1)
        ]
        maps = torch.cat(rewards).view(len(shown.task), len(moments), *points.shape[:2])
        scenes = [[self._scene(shown, row, t) for t in moments] for row in range(len(shown.task))]
        return belief_plot(axes, scenes, maps.cpu().numpy(), moments)


def success_rate(family: Family, data: Logged) -> dict[str, float]:
    """The share of trajectories that touch the goal, if the family has goals."""
    if type(family).at_goal is Family.at_goal:
        return {}
    return {"success_rate": float(succeeds(family, data).mean())}
