"""LOMPO: fit a world model, encode the data, then train on real and imagined latents."""

from pathlib import Path

from mbrl.agents.protocols import ReplayAgent
from mbrl.data.episodes import Episodes
from mbrl.errors import MbrlError
from mbrl.replay.latent import LatentReplay
from mbrl.replay.latent_file import load_replay
from mbrl.replay.windows import WindowSampler
from mbrl.training.latent_stages import TrainOnLatentReplay
from mbrl.training.model_stages import EncodeData, FitWorldModel
from mbrl.training.stage import Stage
from mbrl.types import Count, Natural
from mbrl.world_models.base import WorldModel


def lompo(
    data: Episodes,
    world_model: WorldModel,
    agent: ReplayAgent,
    held_out: Episodes | None = None,
    *,
    model_updates: Natural = 25_000,
    agent_updates: Natural = 150_000,
    batch_size: Count = 64,
    window: Count = 50,
    favour_ends: bool = False,
    updates_per_round: Count = 200,
    real_batch: Count = 256,
    imagined_batch: Count = 256,
    rollout_windows: Count | None = None,
    refresh_rollouts: bool = True,
    prefill: Count = 50_000,
    imagined_capacity: Count | None = None,
    save_latent_buffer: bool = True,
    latent_buffer: str | None = None,
) -> list[Stage]:
    """The defaults are the published settings. configs/method explains each one."""
    agent.check_model(world_model)
    windows = WindowSampler(data, world_model.device, favour_ends=favour_ends)
    replay = LatentReplay(windows, world_model, imagined_capacity or max(data.transitions, prefill))
    stages: list[Stage] = []
    if model_updates:
        stages.append(
            FitWorldModel(
                world_model,
                windows,
                updates=model_updates,
                batch_size=batch_size,
                window=window,
                held_out=held_out,
            )
        )
    if latent_buffer is None:
        stages.append(EncodeData(replay, save=save_latent_buffer))
    elif model_updates:
        raise MbrlError("latent_buffer needs the model that made it: give that run as init_from.")
    else:
        load_replay(replay, Path(latent_buffer))
    train_agent = TrainOnLatentReplay(
        agent,
        replay,
        updates=agent_updates,
        updates_per_round=updates_per_round,
        real_batch=real_batch,
        imagined_batch=imagined_batch,
        rollout_windows=rollout_windows or batch_size,
        window=window,
        prefill=prefill,
        refresh_rollouts=refresh_rollouts,
    )
    return [*stages, train_agent]
