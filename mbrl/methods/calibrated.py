"""One config for data of any quality: clone it, and improve within the clone's own spread."""

from mbrl.agents.calibrated import Calibrated
from mbrl.data.episodes import Episodes
from mbrl.replay.latent import LatentReplay
from mbrl.replay.windows import WindowSampler
from mbrl.training.calibrated_stages import FitBehaviour
from mbrl.training.latent_stages import TrainOnLatentReplay
from mbrl.training.model_stages import EncodeData, FitWorldModel
from mbrl.training.stage import Stage
from mbrl.types import Count, Natural, NonNegative
from mbrl.world_models.base import WorldModel


def calibrated(
    data: Episodes,
    world_model: WorldModel,
    agent: Calibrated,
    held_out: Episodes | None = None,
    *,
    model_updates: Natural = 16_000,
    clone_updates: Count = 3000,
    guard_updates: Count = 16_000,
    agent_updates: Count = 10_000,
    batch_size: Count = 24,
    window: Count = 16,
    behaviour_batch: Count = 128,
    favour: NonNegative = 2.0,
    updates_per_round: Count = 200,
    real_batch: Count = 64,
    imagined_batch: Natural = 192,
    rollout_windows: Count = 32,
    prefill: Count = 50_000,
) -> list[Stage]:
    """configs/method explains each setting."""
    agent.check_model(world_model)
    windows = WindowSampler(data, world_model.device)
    replay = LatentReplay(windows, world_model, max(data.transitions, prefill))
    fit_model = FitWorldModel(
        world_model,
        windows,
        updates=model_updates,
        batch_size=batch_size,
        window=window,
        held_out=held_out,
    )
    clone = FitBehaviour(
        agent,
        replay,
        clone_updates=clone_updates,
        guard_updates=guard_updates,
        batch_size=behaviour_batch,
        favour=favour,
    )
    train = TrainOnLatentReplay(
        agent,
        replay,
        updates=agent_updates,
        updates_per_round=updates_per_round,
        real_batch=real_batch,
        imagined_batch=imagined_batch,
        rollout_windows=rollout_windows,
        window=window,
        prefill=prefill,
    )
    return [*[fit_model] * bool(model_updates), EncodeData(replay, save=False), clone, train]
