"""The calibrated method's own stage."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mbrl.agents.calibrated import Calibrated
from mbrl.data.episodes import Episodes
from mbrl.replay.latent import LatentReplay
from mbrl.replay.stacks import stacks_before
from mbrl.runtime.device import upload
from mbrl.training.stage import Stage
from mbrl.types import Metrics, Observation, Transitions

CALIBRATION_BATCHES, ONE_HELD_OUT_IN = 16, 20
MOST_LEAD = 2.0  # So that one lucky episode does not crowd out the rest.


class FitBehaviour(Stage):
    """Clones the logged actions, and ends by measuring the clones on steps that it held out."""

    name = "behaviour"

    def __init__(
        self,
        agent: Calibrated,
        replay: LatentReplay,
        *,
        clone_updates: int,
        guard_updates: int,
        batch_size: int,
        favour: float,
    ) -> None:
        self.agent, self.replay = agent, replay
        self.clone_updates, self.batch_size = clone_updates, batch_size
        self.guard_updates = guard_updates if agent.guard else 0
        self.updates = max(self.clone_updates, self.guard_updates)
        self.parts = {"world_model": replay.model, "replay": replay, "agent": agent}
        clones = {"clone": agent.clone, "guard": agent.guard}
        self._clones = {name: clone for name, clone in clones.items() if clone}
        self._source = replay.windows.host or replay.windows
        weights = favoured(self._source.data, favour)
        # Shuffled, or the same steps of every episode might be held out.
        is_held = np.random.default_rng(0).permutation(len(weights)) % ONE_HELD_OUT_IN == 0
        self._learned, self._held_out = (
            torch.from_numpy(np.cumsum(weights * part)).to(self._source.device)
            for part in (~is_held, is_held)
        )

    def step(self, update: int) -> Metrics:
        if not update:  # An agent from another run has spent its learning rates' decay.
            for clone in self._clones.values():
                clone.optimizer.updates.zero_()
        with self.waiting_for_data():
            real, stacks = self._draw(self._learned)
        metrics: Metrics = {}
        if update < self.clone_updates:
            metrics |= self.launch(self.agent.clone.update, real.state, real.action)
        if update < self.guard_updates and self.agent.guard:
            metrics |= self.launch(self.agent.guard.update, stacks, real.action)
        return metrics

    def finish(self, folder: Path) -> None:
        real, stacks = zip(
            *(self._draw(self._held_out) for _ in range(CALIBRATION_BATCHES)), strict=True
        )
        action = torch.cat([steps.action for steps in real])
        self.agent.clone.calibrate([steps.state for steps in real], action)
        if self.agent.guard:
            self.agent.guard.calibrate(stacks, action)

    def results(self) -> dict[str, Any]:
        return {"explained": {name: float(x.explained()) for name, x in self._clones.items()}}

    def _draw(self, totals: Tensor) -> tuple[Transitions, Observation]:
        """By cumulative weights. The real ring holds the dataset's transitions in their order."""
        draws = totals[-1] * (1 - totals.new_empty(self.batch_size).uniform_())
        chosen, encoder = torch.searchsorted(totals, draws), self.agent.encoder
        stacks = stacks_before(self._source, chosen, encoder.frames) if encoder else {}
        if self.replay.windows.host:
            chosen, stacks = upload((chosen, stacks), self.replay.windows.device)
        return self.replay.real.at(chosen), stacks


def favoured(data: Episodes, favour: float) -> np.ndarray:
    """A transition counts exp(favour · z), where z is its episode's lead in reward a step.

    The unit is the spread of single rewards. That of returns would make much of the small gaps
    between an expert's episodes, and drop the very ones that show how to recover.
    """
    lead = (data.returns - data.returns.mean()) / (data.lengths - 1).mean()
    rewards = data.reward[~data.is_first]
    # Where all are alike, as in a task of survival, their size serves.
    unit = rewards.std() if np.ptp(rewards) else abs(rewards[0]) or 1
    z = np.minimum(lead / unit, MOST_LEAD, dtype=np.float64)
    return np.exp(favour * (z - z.max())).repeat(data.lengths - 1)
