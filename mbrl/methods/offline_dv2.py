"""Offline DreamerV2: fit a world model, then train in its imagination under a penalty."""

from mbrl.agents.protocols import ImaginationAgent
from mbrl.data.episodes import Episodes
from mbrl.replay.encoded import EncodedData
from mbrl.replay.windows import WindowSampler
from mbrl.training.latent_stages import TrainInImagination
from mbrl.training.model_stages import FitWorldModel
from mbrl.training.stage import Stage
from mbrl.types import Count, Natural
from mbrl.world_models.base import WorldModel


def offline_dv2(
    data: Episodes,
    world_model: WorldModel,
    agent: ImaginationAgent,
    held_out: Episodes | None = None,
    *,
    model_updates: Natural = 25_100,
    agent_updates: Natural = 200_000,
    batch_size: Count = 64,
    window: Count = 50,
    favour_ends: bool = False,
    start_windows: Count | None = None,
) -> list[Stage]:
    """The defaults are the published settings. configs/method explains each one."""
    agent.check_model(world_model)
    windows = WindowSampler(data, world_model.device, favour_ends=favour_ends)
    fit_model = FitWorldModel(
        world_model,
        windows,
        updates=model_updates,
        batch_size=batch_size,
        window=window,
        held_out=held_out,
    )
    train_agent = TrainInImagination(
        agent,
        EncodedData(windows, world_model),
        updates=agent_updates,
        batch_size=start_windows or batch_size,
        window=window,
    )
    return [fit_model, train_agent] if model_updates else [train_agent]
