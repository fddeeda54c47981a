"""Stages that train an agent inside a frozen world model."""

from mbrl.agents.filters import filter_for
from mbrl.agents.policy import Policy
from mbrl.agents.protocols import ImaginationAgent, ReplayAgent
from mbrl.errors import MbrlError
from mbrl.replay.encoded import Embedded, EncodedData
from mbrl.replay.latent import LatentReplay
from mbrl.training.stage import Stage
from mbrl.types import Metrics


class TrainInImagination(Stage):
    """Each update imagines from every state of a fresh batch of windows."""

    name = "agent"

    def __init__(
        self,
        agent: ImaginationAgent,
        data: EncodedData,
        *,
        updates: int,
        batch_size: int,
        window: int,
    ) -> None:
        self.agent = agent
        self.data = data
        self.updates = updates
        self.batch_size = batch_size
        self.window = window
        model = data.model
        self.policy = Policy(filter_for(agent, model), agent.act, model.shapes, model.device)
        self.parts = {"world_model": model, "agent": agent}

    def step(self, update: int) -> Metrics:
        with self.waiting_for_data():
            batch = self.data.sample_embedded(self.batch_size, self.window)
        return self.launch(self._learn, batch)

    def _learn(self, batch: Embedded) -> Metrics:
        return self.agent.update_in(self.data.model, self.data.filter(batch))


class TrainOnLatentReplay(Stage):
    """Before each round of updates, one episode is encoded afresh and new rollouts are added."""

    name = "agent"

    def __init__(
        self,
        agent: ReplayAgent,
        replay: LatentReplay,
        *,
        updates: int,
        updates_per_round: int,
        real_batch: int,
        imagined_batch: int,
        rollout_windows: int,
        window: int,
        prefill: int,
        refresh_rollouts: bool = True,
    ) -> None:
        if prefill > (capacity := replay.imagined.capacity):
            raise MbrlError(f"prefill ({prefill}) is more than imagined_capacity ({capacity}).")
        self.agent = agent
        self.replay = replay
        self.updates = updates
        self.updates_per_round = updates_per_round
        self.real_batch = real_batch
        self.imagined_batch = imagined_batch
        self.rollout_windows = rollout_windows
        self.window = window
        self.prefill = prefill
        self.refresh_rollouts = refresh_rollouts
        model = replay.model
        self.policy = Policy(filter_for(agent, model), agent.act, model.shapes, model.device)
        self.parts = {"world_model": model, "replay": replay, "agent": agent}

    def step(self, update: int) -> Metrics:
        metrics: Metrics = {}
        while len(self.replay.imagined) < self.prefill:
            metrics = self._imagine(update)
        rounds_done, place_in_round = divmod(update, self.updates_per_round)
        if rounds_done and not place_in_round:
            self.replay.encode([(rounds_done - 1) % len(self.replay.windows.data)])
            if self.refresh_rollouts:
                metrics = self._imagine(update)
        with self.waiting_for_data():
            batch = self.replay.sample(self.real_batch, self.imagined_batch)
        return metrics | self.launch(self.agent.update, batch, self.real_batch)

    def _imagine(self, update: int) -> Metrics:
        starts = self.replay.start_states(self.rollout_windows, self.window)
        transitions, metrics = self.agent.rollout(self.replay.model, starts, update)
        self.replay.imagined.add(transitions)
        return metrics
