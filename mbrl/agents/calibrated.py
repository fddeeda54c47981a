"""An actor that may stray from the logged behaviour as far as that behaviour itself varies."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from mbrl.agents.clone import Clone, Guard
from mbrl.agents.critics import TwinCritics, TwinQ, bellman_error
from mbrl.agents.rollouts import imagine_transitions
from mbrl.agents.stack_agent import check_continuous
from mbrl.nn.averaging import follow, slow_copy
from mbrl.nn.layers import MLP
from mbrl.nn.precision import autocast
from mbrl.nn.stacks import FeatureSize, StackEncoder
from mbrl.runtime.optimizer import Optimizer, separate_gradients
from mbrl.types import (
    Count,
    Fraction,
    Metrics,
    Natural,
    NonNegative,
    Positive,
    Shapes,
    Transitions,
)
from mbrl.world_models.base import WorldModel
from mbrl.world_models.penalties import no_penalty

UNIFORM_VARIANCE = 1 / 3


class Calibrated(nn.Module):
    """configs/agent explains each setting.

    It learns within the bounds of one clone, which reads the model's states. It acts within those
    of a second too, the guard, which reads frames, and so holds up where the model is lost.
    """

    def __init__(
        self,
        shapes: Shapes,
        state_size: int,
        *,
        reach: Positive = 0.5,
        telling_share: Fraction = 0.2,
        width: Count = 128,
        layers: Count = 2,
        discount: Fraction = 0.97,
        target_rate: Fraction = 0.01,
        average_rate: Fraction = 0.002,
        horizon: Count = 15,
        noise: NonNegative = 0.5,
        learning_rate: Positive = 5e-4,
        clone_width: Count = 256,
        clone_learning_rate: Positive = 2e-3,
        clone_decay_updates: Natural | None = None,
        guard_reach: NonNegative | None = 1.0,
        guard_decay_updates: Natural | None = None,
        frames: Count = 3,
        channels: Count = 32,
        strides: tuple[Count, ...] = (3, 2, 1),
        feature_size: FeatureSize = 50,
        shift: Natural = 3,
        precision: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.state_size, action_size = state_size, shapes.action_size
        self.reach, self.telling_share = reach, telling_share
        self.horizon, self.noise = horizon, noise
        self.average_rate, self.precision = average_rate, precision

        mlp = partial(MLP, state_size, layers=layers, activation="relu", layer_norm=True)
        self.actor = mlp(action_size, width=width)
        self.averaged_actor = slow_copy(self.actor)
        critics = TwinQ(
            state_size, action_size, width=width, layers=layers, activation="relu", layer_norm=True
        )
        self.critics = TwinCritics(critics, discount=discount, target_rate=target_rate)
        optimizer = partial(Optimizer, learning_rate=learning_rate, precision=precision)
        self.actor_optimizer = optimizer("actor", self.actor.parameters())
        self.critic_optimizer = optimizer("critic", critics.parameters())

        cloning: dict[str, Any] = {"learning_rate": clone_learning_rate, "precision": precision}
        head = mlp(2 * action_size, width=clone_width)
        self.clone = Clone("clone", head, decay_updates=clone_decay_updates, **cloning)
        self.guard: Guard | None = None
        if guard_reach is not None:
            encoder = StackEncoder(
                shapes,
                frames=frames,
                channels=channels,
                strides=strides,
                shift=shift,
                centred=True,
                precision=precision,
            )
            sizes = feature_size, clone_width, layers
            self.guard = Guard(
                encoder, sizes, reach=guard_reach, decay_updates=guard_decay_updates, **cloning
            )

    @property
    def encoder(self) -> StackEncoder | None:
        """The guard's. `act` reads its features after the model's state."""
        return self.guard.encoder if self.guard else None

    @property
    def caution(self) -> Tensor:
        """1, unless the logged actions are nearly noise, which leaves nothing to stay near."""
        # Small actions say where to stay, even if they cannot be predicted.
        return (self.clone.explained(UNIFORM_VARIANCE) / self.telling_share).clamp(max=1)

    def check_model(self, model: WorldModel) -> None:
        check_continuous(self, model.shapes)

    def act(self, features: Tensor) -> Tensor:
        action = self._within_reach(self.averaged_actor, features[:, : self.state_size])
        return self.guard.restrain(action, features[:, self.state_size :]) if self.guard else action

    def update(self, batch: Transitions, real_rows: int) -> Metrics:
        # At the next states, so that one pass of the actor serves the backup too.
        actor_loss, next_action = self.actor_loss(batch.next_state)
        separate_gradients()
        critic_loss, metrics = self.critic_loss(batch, next_action)
        # The actor goes first, because its gradient needs the critics' weights as they were.
        metrics |= self.actor_optimizer.minimize(actor_loss)
        metrics |= self.critic_optimizer.minimize(critic_loss)
        self.critics.update_targets()
        follow(self.averaged_actor, self.average_rate)
        return metrics

    def actor_loss(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """And the actor's actions, detached."""
        with autocast(state.device, self.precision):
            action = self._within_reach(self.actor, state)
            return -self.critics(state, action).amin(0).mean(), action.detach()

    def critic_loss(self, batch: Transitions, next_action: Tensor) -> tuple[Tensor, Metrics]:
        with autocast(batch.state.device, self.precision):
            ahead = batch.next_state, next_action
            backup = self.critics.backup(batch.reward, batch.terminal, *ahead)
            values = self.critics(batch.state, batch.action)
        return bellman_error(values, backup), {"value": values.detach().mean()}

    def rollout(self, model: WorldModel, state: Tensor, update: int) -> tuple[Transitions, Metrics]:
        steps, _ = imagine_transitions(model, state, self._explore, self.horizon, no_penalty, 0)
        return steps, {"imagined_reward": steps.reward.mean()}

    def _within_reach(self, actor: nn.Module, state: Tensor) -> Tensor:
        low, high = self.clone.bounds(state, self.reach / self.caution)
        return low.lerp(high, (1 + actor(state).tanh()) / 2)

    def _explore(self, state: Tensor) -> Tensor:
        action = self._within_reach(self.actor, state)
        return (action + self.noise * torch.randn_like(action)).clamp(-1, 1)
