"""DreamerV2's actor and critic (Hafner et al., 2021), which learn in imagination alone."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from mbrl.agents.penalty_weight import AutomaticWeight
from mbrl.errors import MbrlError
from mbrl.nn.averaging import copy_where, decay_weights, follow, slow_copy
from mbrl.nn.distributions import Categorical, TruncatedNormal
from mbrl.nn.layers import MLP, Activation
from mbrl.nn.precision import autocast
from mbrl.nn.returns import discount_products, lambda_returns
from mbrl.nn.schedules import Schedule
from mbrl.replay.encoded import Starts
from mbrl.runtime.optimizer import Optimizer, separate_gradients
from mbrl.types import Count, Fraction, Metrics, NonNegative, Positive, Shapes
from mbrl.world_models.base import Prediction, WorldModel
from mbrl.world_models.penalties import PenaltyChoice, check_penalty, find_penalty


class Trajectory(NamedTuple):
    """H imagined steps from each of N starts. Step t is the state s_t and what follows it."""

    state: Tensor
    """[H + 1, N, S]. The rest have the leading shape [H, N]."""
    action: Tensor
    policy: Categorical | TruncatedNormal
    """What each action was drawn from."""


class Targets(NamedTuple):
    """For the states s_0 to s_{H-1}. Each is [H, N]."""

    returns: Tensor
    baseline: Tensor
    weight: Tensor
    """The discount so far, with no gradient. It is 0 for a start that is padding."""


type Reward = Callable[[Prediction, Trajectory], tuple[Tensor, Metrics]]
type ValueCost = Callable[[Tensor, Tensor], Tensor]
"""Of imagined states [H, N, S] and the critic's values of them. -> [H, N]"""


class DreamerAgent(nn.Module):
    """The defaults are V-D4RL's settings. configs/agent explains each one."""

    def __init__(
        self,
        state_size: int,
        shapes: Shapes,
        *,
        width: Count = 400,
        actor_layers: Count = 4,
        critic_layers: Count = 4,
        activation: Activation = "elu",
        layer_norm: bool = False,
        horizon: Count = 5,
        discount: Fraction = 0.99,
        return_lambda: Fraction = 0.95,
        target_every: Count = 100,
        actor_gradient: Literal["auto", "dynamics", "reinforce"] | float | str = "auto",
        entropy_weight: float | str = 1e-4,
        act_with: Literal["mode", "mean"] = "mode",
        actor_average_rate: Fraction | None = None,
        penalty: PenaltyChoice = "meandis",
        penalty_weight: NonNegative | Literal["auto"] = 10.0,
        penalty_target: NonNegative = 1.5,
        actor_learning_rate: Positive = 8e-5,
        critic_learning_rate: Positive = 8e-5,
        penalty_learning_rate: Positive = 3e-4,
        weight_decay: Fraction = 1e-6,
        adam_epsilon: Positive = 1e-5,
        clip_norm: Positive | None = 100.0,
        precision: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        if horizon < 2:
            raise MbrlError(f"agent.horizon={horizon} is too short: the actor needs two steps.")
        self.shapes = shapes
        self.horizon = horizon
        self.discount = discount
        self.return_lambda = return_lambda
        self.target_every = target_every
        shares: dict[float | str, float] = {"dynamics": 1, "reinforce": 0}
        shares["auto"] = 0 if shapes.discrete else 1
        self.dynamics_share = Schedule(
            "agent.actor_gradient", shares.get(actor_gradient, actor_gradient), most=1
        )
        self.entropy_weight = Schedule("agent.entropy_weight", entropy_weight)
        self.penalty_choice, self.penalty = penalty, find_penalty(penalty)
        self.penalty_weight = (
            AutomaticWeight(penalty_target, penalty_learning_rate)
            if penalty_weight == "auto"
            else penalty_weight
        )
        self.weight_decay = weight_decay
        self.precision = precision

        network = partial(
            MLP, state_size, width=width, activation=activation, layer_norm=layer_norm
        )
        outputs = shapes.action_size * (1 if shapes.discrete else 2)
        self.actor = network(outputs, layers=actor_layers)
        self.critic = network(1, layers=critic_layers)
        self.target_critic = slow_copy(self.critic)
        self.acts_with_mean = act_with == "mean" and not shapes.discrete
        self.actor_average_rate = actor_average_rate
        self.averaged_actor = slow_copy(self.actor) if actor_average_rate else None
        optimizer = partial(
            Optimizer, epsilon=adam_epsilon, clip_norm=clip_norm, precision=precision
        )
        self.actor_optimizer = optimizer("actor", self.actor.parameters(), actor_learning_rate)
        self.critic_optimizer = optimizer("critic", self.critic.parameters(), critic_learning_rate)

    def check_model(self, model: WorldModel) -> None:
        check_penalty(self.penalty_choice, model)

    def act(self, state: Tensor) -> Tensor:
        """The policy's action. The averaged actor, if there is one, plays no part in learning."""
        policy = self.distribution((self.averaged_actor or self.actor)(state))
        return policy.mean if self.acts_with_mean else policy.mode

    def distribution(self, actor_output: Tensor) -> Categorical | TruncatedNormal:
        if self.shapes.discrete:
            return Categorical.from_output(actor_output, self.shapes.action_size)
        return TruncatedNormal.from_output(actor_output)

    def update_in(
        self,
        model: WorldModel,
        starts: Starts,
        reward: Reward | None = None,
        value_cost: ValueCost | None = None,
    ) -> Metrics:
        """`reward` replaces the agent's own, and `value_cost` adds to the critic's loss."""
        actor_loss, critic_loss, metrics = self.losses(model, starts, reward, value_cost)
        target_is_due = self.critic_optimizer.updates % self.target_every == 0
        metrics |= self.actor_optimizer.minimize(actor_loss)
        metrics |= self.critic_optimizer.minimize(critic_loss)
        decay_weights(self.actor, self.weight_decay)
        decay_weights(self.critic, self.weight_decay)
        copy_where(target_is_due, self.target_critic, self.critic)
        if self.averaged_actor and self.actor_average_rate:
            follow(self.averaged_actor, self.actor_average_rate)
        if isinstance(self.penalty_weight, AutomaticWeight) and reward is None:
            metrics |= self.penalty_weight.update(metrics["penalty"])
        return metrics

    def losses(
        self,
        model: WorldModel,
        starts: Starts,
        reward: Reward | None = None,
        value_cost: ValueCost | None = None,
    ) -> tuple[Tensor, Tensor, Metrics]:
        """The actor's loss and the critic's, on one batch of imagined trajectories."""
        actor_loss, states, targets, measures = self.actor_loss(model, starts, reward)
        separate_gradients()
        with autocast(states.device, self.precision):
            measures["value"] = value = self.critic(states)[..., 0]
            critic_error = (value - targets.returns).square() / 2
            if value_cost is not None:
                critic_error = critic_error + value_cost(states, value)
        share = starts.valid / starts.valid.sum()
        metrics = {name: (x.detach() * share).sum(1).mean() for name, x in measures.items()}
        return actor_loss, (targets.weight * critic_error).mean(), metrics

    def actor_loss(
        self, model: WorldModel, starts: Starts, reward: Reward | None = None
    ) -> tuple[Tensor, Tensor, Targets, Metrics]:
        """And, detached, the states that it imagined, their targets, and measures of each step."""
        with autocast(starts.state.device, self.precision):
            trajectory = self.imagine(model, starts.state)
            with self._gradients_through_dynamics():
                targets, measures = self.targets(model, trajectory, starts, reward)
        measures["entropy"] = entropy = trajectory.policy.entropy()
        return (
            -(targets.weight[:-1] * self._objective(trajectory, targets, entropy)).mean(),
            trajectory.state[:-1].detach(),
            Targets(*(each.detach() for each in targets)),
            {name: each.detach() for name, each in measures.items()},
        )

    def imagine(self, model: WorldModel, start: Tensor) -> Trajectory:
        """Only the actor and the dynamics run in this loop. Heads see all steps at once, later."""
        states, actions, outputs = [start.detach()], [], []
        for _ in range(self.horizon):
            outputs.append(self.actor(states[-1].detach()))
            with self._gradients_through_dynamics():
                actions.append(self.distribution(outputs[-1]).sample())
                states.append(model.advance(states[-1], actions[-1]))
        policy = self.distribution(torch.stack(outputs))
        return Trajectory(torch.stack(states), torch.stack(actions), policy)

    def targets(
        self,
        model: WorldModel,
        trajectory: Trajectory,
        starts: Starts,
        reward_of: Reward | None = None,
    ) -> tuple[Targets, Metrics]:
        """λ-returns of the slow critic. A return includes the reward for arriving in its state."""

        def outcomes(state: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Metrics]:
            prediction = model.predict(state.flatten(0, 1))
            part = trajectory._replace(state=state, action=action)
            reward, measures = (reward_of or self.reward)(prediction, part)
            return reward, prediction.terminal, measures

        shape = trajectory.action.shape[:2]
        with torch.no_grad():  # No action led to a start, so no gradient is needed there.
            start = trajectory.state[:1].detach()
            first_reward, _, first_measures = outcomes(start, trajectory.action[:1].detach())
            first_value = self.target_critic(start)[..., 0]
        reward, terminal, measures = outcomes(trajectory.state[1:-1], trajectory.action[1:])
        reward = torch.cat([first_reward, reward])
        measures = {name: torch.cat([first_measures[name], x]) for name, x in measures.items()}
        value = torch.cat([first_value, self.target_critic(trajectory.state[1:])[..., 0]])
        # Whether a start ended its episode is known, so it is not predicted.
        discount = self.discount * (1 - torch.cat([starts.is_terminal, terminal]).view(shape))
        returns = lambda_returns(reward.view(shape), discount, value[1:], self.return_lambda)
        weight = discount_products(discount.detach()) * starts.valid / starts.valid.float().mean()
        measures = {name: x.view(shape) for name, x in measures.items()}
        return Targets(returns, value[:-1], weight), measures

    def reward(self, prediction: Prediction, trajectory: Trajectory) -> tuple[Tensor, Metrics]:
        """What the agent maximises, and parts of it to log. Each is [H·N], like the prediction."""
        penalty = self.penalty(prediction.priors, prediction.latent)
        weight = self.penalty_weight
        weighted = penalty * (weight() if isinstance(weight, AutomaticWeight) else weight)
        return prediction.reward - weighted, {"reward": prediction.reward, "penalty": penalty}

    def _objective(self, trajectory: Trajectory, targets: Targets, entropy: Tensor) -> Tensor:
        """An action is judged by the return of the state that it leads to. -> [H - 1, N]"""
        count = self.actor_optimizer.updates
        share = self.dynamics_share(count)
        objective = share * targets.returns[1:] + self.entropy_weight(count) * entropy[:-1]
        if self.dynamics_share.is_always(1):
            return objective
        advantage = (targets.returns[1:] - targets.baseline[:-1]).detach()
        log_prob = trajectory.policy.log_prob(trajectory.action.detach())[:-1]
        return objective + (1 - share) * log_prob * advantage

    def _gradients_through_dynamics(self) -> torch.set_grad_enabled:
        """REINFORCE alone needs none."""
        wanted = torch.is_grad_enabled() and not self.dynamics_share.is_always(0)
        return torch.set_grad_enabled(wanted)
