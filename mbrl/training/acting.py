"""Acting in environments through a world model's filter, and keeping the episodes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mbrl.collecting.lockstep import Lockstep
from mbrl.replay.episode_buffer import EpisodeBuffer
from mbrl.types import ActionSpace, Row
from mbrl.world_models.base import WorldModel


class Acting:
    """`noise` is a standard deviation on the scale of [-1, 1], or the chance of a random choice."""

    def __init__(
        self,
        model: WorldModel,
        envs: Lockstep,
        buffer: EpisodeBuffer,
        noise: float = 0.0,
        steps: int = 0,
    ) -> None:
        self.model, self.envs, self.buffer, self.noise = model, envs, buffer, noise
        self.steps = steps
        self._state = model.initial(len(envs))
        self._action = self._state.new_zeros(len(envs), envs.space.size)

    @torch.no_grad()
    def step(self, actor: Callable[[Tensor], Tensor] | None) -> list[float]:
        """One step in each environment, uniform with no actor. Gives the returns that ended."""
        self._state = self.model.step(self._state, self._newest_row())
        uniform = uniform_actions(self.envs.space, self._action)
        self._action = uniform if actor is None else self._disturb(actor(self._state), uniform)
        finished = self.envs.step(self._action.cpu().numpy())
        self.steps += len(self.envs)
        for episode in finished:
            self.buffer.add(episode)
        return [float(episode.returns[0]) for episode in finished]

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "state": self._state,
            "action": self._action,
            "envs": self.envs.state_dict(),
            "buffer": self.buffer.state_dict(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.steps = state["steps"]
        self._state, self._action = (
            state[key].to(self.model.device) for key in ("state", "action")
        )
        self.envs.load_state_dict(state["envs"])
        self.buffer.load_state_dict(state["buffer"])

    def _newest_row(self) -> Row:
        steps, device = self.envs.newest(), self.model.device
        observation = {
            key: torch.from_numpy(np.stack([step.observation[key] for step in steps])).to(device)
            for key in self.model.shapes.observation
        }
        reward = torch.tensor([step.reward for step in steps], device=device)
        is_first = torch.tensor([step.action is None for step in steps], device=device)
        return Row(observation, self._action, reward, is_first)

    def _disturb(self, action: Tensor, uniform: Tensor) -> Tensor:
        if not self.envs.space.discrete:
            return (action + self.noise * torch.randn_like(action)).clamp(-1, 1)
        # A straight-through sample is one-hot only up to rounding.
        return torch.where(torch.rand_like(action[:, :1]) < self.noise, uniform, action.round())


def uniform_actions(space: ActionSpace, like: Tensor) -> Tensor:
    draws = torch.rand_like(like)
    return F.one_hot(draws.argmax(-1), space.size).float() if space.discrete else 2 * draws - 1
