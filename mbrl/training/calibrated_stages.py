"""The calibrated method's own stage."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mbrl.agents.calibrated import Calibrated
from mbrl.data.episodes import Episodes
from mbrl.replay.latent import LatentReplay
from mbrl.replay.stacks import stretches_at
from mbrl.runtime.device import upload
from mbrl.training.stage import Stage
from mbrl.types import Metrics, Observation, Transitions

CALIBRATION_ROWS, ONE_HELD_OUT_IN = 2048, 20
MOST_LEAD = 2.0  # So that one lucky episode does not crowd out the rest.


class FitBehaviour(Stage):
    """Clones the logged actions, and ends by calibrating the agent on steps that it held out."""

    name = "behaviour"

    def __init__(
        self,
        agent: Calibrated,
        replay: LatentReplay,
        *,
        updates: int,
        batch_size: int,
        favour: float,
    ) -> None:
        self.agent, self.replay = agent, replay
        self.updates, self.batch_size = updates, batch_size
        self.parts = {"world_model": replay.model, "replay": replay, "agent": agent}
        self._source = replay.windows.host or replay.windows
        weights = favoured(self._source.data, favour)
        is_held = np.arange(len(weights)) % ONE_HELD_OUT_IN == 0
        self._learned, self._held_out = (
            torch.from_numpy(np.cumsum(weights * part)).to(self._source.device)
            for part in (~is_held, is_held)
        )

    def step(self, update: int) -> Metrics:
        with self.waiting_for_data():
            batch = self._draw(self._learned, self.batch_size)
        return self.launch(self.agent.imitate, *batch)

    def finish(self, folder: Path) -> None:
        self.agent.calibrate(self.replay.model, *self._draw(self._held_out, CALIBRATION_ROWS))

    def results(self) -> dict[str, Any]:
        clones = {"clone": self.agent.clone, "guard": self.agent.guard}
        return {"explained": {name: float(x.explained) for name, x in clones.items() if x}}

    def _draw(self, totals: Tensor, count: int) -> tuple[Transitions, Observation]:
        """By cumulative weights. The real ring holds the dataset's transitions in their order."""
        draws = totals[-1] * (1 - torch.rand(count, dtype=totals.dtype, device=totals.device))
        chosen, encoder = torch.searchsorted(totals, draws), self.agent.encoder
        stacks = (
            stretches_at(self._source, chosen, encoder.frames, 1).observation if encoder else {}
        )
        if self.replay.windows.host:
            chosen, stacks = upload((chosen, stacks), self.replay.windows.device)
        return self.replay.real.at(chosen), stacks


def favoured(data: Episodes, favour: float) -> np.ndarray:
    """A transition counts exp(favour · z), where z is its episode's lead in reward a step.

    The unit is the spread of single rewards. That of returns would make much of the small gaps
    between an expert's episodes, and drop the very ones that show how to recover.
    """
    lead = (data.returns - data.returns.mean()) / (data.lengths - 1).mean()
    z = np.minimum(lead / max(data.reward[~data.is_first].std(), 1e-9), MOST_LEAD, dtype=np.float64)
    return np.exp(favour * (z - z.max())).repeat(data.lengths - 1)
