"""Which filter an agent acts through, where it has a world model."""

import torch
from torch import Tensor, nn

from mbrl.nn.stacks import StackEncoder
from mbrl.types import Filter, Row
from mbrl.world_models.base import WorldModel


class ModelAndStack(nn.Module):
    """Two filters side by side, in their states and in their features."""

    def __init__(self, model: WorldModel, stack: StackEncoder) -> None:
        super().__init__()
        self.model, self.stack = model, stack

    def initial(self, batch_size: int) -> Tensor:
        return torch.cat([self.model.initial(batch_size), self.stack.initial(batch_size)], -1)

    def step(self, state: Tensor, row: Row) -> Tensor:
        latent, frames = self._split(state)
        return torch.cat([self.model.step(latent, row), self.stack.step(frames, row)], -1)

    def features(self, state: Tensor) -> Tensor:
        latent, frames = self._split(state)
        return torch.cat([self.model.features(latent), self.stack.features(frames)], -1)

    def _split(self, state: Tensor) -> tuple[Tensor, Tensor]:
        return state[:, : self.model.state_size], state[:, self.model.state_size :]


def filter_for(agent: object, model: WorldModel) -> Filter:
    """The model, with the agent's own encoder of frames if it has one."""
    encoder = getattr(agent, "encoder", None)
    return ModelAndStack(model, encoder) if isinstance(encoder, StackEncoder) else model


def model_or_whole(filter: Filter) -> Filter:
    """The part of a filter that can imagine, if it has one."""
    return filter.model if isinstance(filter, ModelAndStack) else filter
