"""Acting in environments through a filter, and keeping the episodes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mbrl.collecting.lockstep import Lockstep
from mbrl.errors import MbrlError
from mbrl.replay.episode_buffer import EpisodeBuffer
from mbrl.training.scores import Score, Trace
from mbrl.types import ActionSpace, Filter, Metrics, Row

type Actor = Callable[[Tensor], Tensor]


class Acting:
    """`noise` is a standard deviation on the scale of [-1, 1], or the chance of a random choice."""

    def __init__(
        self,
        filter: Filter,
        envs: Lockstep,
        buffer: EpisodeBuffer,
        noise: float = 0.0,
        steps: int = 0,
    ) -> None:
        self.filter, self.envs, self.buffer, self.noise = filter, envs, buffer, noise
        self.steps = steps
        self._state = filter.initial(len(envs))
        self._action = self._state.new_zeros(len(envs), envs.space.size)

    def collect(self, actor: Callable[[], Actor | None], random_steps: int, steps: int) -> Metrics:
        """Go on until `random_steps` uniform steps and `steps` more have been taken, in all.

        Uniform steps also last until there is a whole episode to learn from.
        """
        ended = []
        while self.steps < random_steps or not len(self.buffer):
            ended += self.step(None)
        while self.steps < random_steps + steps:
            ended += self.step(actor())
        return self._metrics(Score(ended)) if ended else {}

    def counts(self) -> dict[str, int]:
        return {"collected_steps": self.steps, "collected_episodes": len(self.buffer)}

    @torch.no_grad()
    def step(self, actor: Actor | None) -> list[Trace]:
        """One step in each environment, uniform with no actor. Gives the episodes that ended."""
        state = self.filter.step(self._state, self._newest_row())
        action = uniform_actions(self.envs.space, self._action)
        if actor is not None:
            action = self._disturb(actor(self.filter.features(state)), action)
        if self.envs.longest() >= self.buffer.capacity:
            raise MbrlError(
                f"An episode has outgrown capacity={self.buffer.capacity:,}. Set env.max_steps."
            )
        finished = self.envs.step(action.cpu().numpy())
        # Only now, so that an environment's failure leaves a state that can be saved.
        self._state, self._action = state, action
        self.steps += len(self.envs)
        for episode, _ in finished:
            self.buffer.add(episode)
        return [Trace.of(steps) for _, steps in finished]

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
            state[key].to(self.buffer.device) for key in ("state", "action")
        )
        self.envs.load_state_dict(state["envs"])
        self.buffer.load_state_dict(state["buffer"])

    def _metrics(self, score: Score) -> Metrics:
        summary = score.summary()
        kept = {"return": summary["return_mean"]}
        kept |= {key: x for key, x in summary.items() if key.startswith(("success", "info_"))}
        # In float32, a large value in `info` would be infinite, and stop the run.
        values = self._state.new_tensor(list(kept.values()), dtype=torch.float64)
        return {f"collected_{key}": value for key, value in zip(kept, values, strict=True)}

    def _newest_row(self) -> Row:
        steps, device = self.envs.newest(), self.buffer.device
        observation = {
            key: torch.from_numpy(np.stack([step.observation[key] for step in steps])).to(device)
            for key in self.buffer.shapes.observation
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
