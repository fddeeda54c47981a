"""The plain baseline for DrQ: stock layers in eager float32, and a pass for each view."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.distributions import Normal, TanhTransform, TransformedDistribution
from torch.nn import functional as F

from mbrl.agents.drq import DrQ
from mbrl.types import IMAGE, Stretches


class PlainDrQ(nn.Module):
    """It starts with `agent`'s weights. It has the published settings, on pixels alone."""

    def __init__(self, agent: DrQ) -> None:
        super().__init__()
        self.shift, self.target_entropy = agent.encoder.shift, agent.target_entropy or 0
        self.critic = PlainCritic(agent)
        self.target = deepcopy(self.critic)
        projection, head = agent.actor.children()
        self.actor = nn.Sequential(_trunk(projection), _head(head))
        self.log_temperature = deepcopy(agent.log_temperature)
        groups = (self.critic.parameters(), self.actor.parameters(), [self.log_temperature])
        self.optimizers = [torch.optim.Adam(group, 1e-3) for group in groups]

    def update(self, batch: Stretches, update: int) -> None:
        views, next_views = (
            [self.augment(each[IMAGE]) for _ in range(2)]
            for each in (batch.observation, batch.next_observation)
        )
        self.learn(batch, views, next_views, update)

    def learn(
        self, batch: Stretches, views: list[Tensor], next_views: list[Tensor], update: int
    ) -> dict[str, Tensor]:
        temperature = self.log_temperature.exp()
        with torch.no_grad():
            backups = []
            for view in next_views:
                action, log_prob = self.sample(self.critic.encode(view))
                value = torch.minimum(*self.target(self.target.encode(view), action))
                soft_value = value - temperature * log_prob
                backups.append(batch.rewards[0] + 0.99 * (1 - batch.terminal) * soft_value)
            backup = torch.stack(backups).mean(0)
        values = [q for view in views for q in self.critic(self.critic.encode(view), batch.action)]
        losses = {"critic": torch.stack([F.mse_loss(q, backup) for q in values]).sum()}
        _minimize(self.optimizers[0], losses["critic"])
        if update % 2 == 0:
            with torch.no_grad():
                features = self.critic.encode(views[0])
            action, log_prob = self.sample(features)
            value = torch.minimum(*self.critic(features, action))
            losses["actor"] = (temperature.detach() * log_prob - value).mean()
            losses["temperature"] = temperature * (-log_prob.detach() - self.target_entropy).mean()
            _minimize(self.optimizers[1], losses["actor"])
            _minimize(self.optimizers[2], losses["temperature"])
            for slow, fast in zip(self.target.parameters(), self.critic.parameters(), strict=True):
                slow.data.mul_(0.99).add_(0.01 * fast.data)
        return losses

    def augment(self, stacks: Tensor) -> Tensor:
        images = stacks.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
        side, padded = images.shape[-1], F.pad(images, (self.shift,) * 4, "replicate")
        corners = torch.randint(2 * self.shift + 1, (len(images), 2)).tolist()
        crops = zip(padded, corners, strict=True)
        return torch.stack([image[:, y : y + side, x : x + side] for image, (y, x) in crops])

    def sample(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw = self.actor(features).chunk(2, -1)
        normal = Normal(mean, (-10 + 6 * (raw.tanh() + 1)).exp())
        policy = TransformedDistribution(normal, TanhTransform(cache_size=1))
        action = policy.rsample()
        return action, policy.log_prob(action).sum(-1)


class PlainCritic(nn.Module):
    def __init__(self, agent: DrQ) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for layer in deepcopy(agent.encoder.layers):
            self.convolutions.extend(nn.Sequential(layer, nn.ReLU()))
        self.convolutions.to(memory_format=torch.contiguous_format)
        self.trunk = _trunk(agent.critics.online.trunk)
        self.heads = nn.ModuleList(_head(agent.critics.online, member) for member in range(2))

    def encode(self, images: Tensor) -> Tensor:
        # In the order that the copied projections expect.
        return self.convolutions(images / 255).permute(0, 2, 3, 1).flatten(1)

    def forward(self, features: Tensor, action: Tensor) -> list[Tensor]:
        pair = torch.cat([self.trunk(features), action], -1)
        return [head(pair)[:, 0] for head in self.heads]


def _trunk(projection: nn.Module) -> nn.Sequential:
    return nn.Sequential(*deepcopy(projection).children(), nn.Tanh())


def _head(mlp: nn.Module, member: int | None = None) -> nn.Sequential:
    head = nn.Sequential()
    for layer in [*list(mlp.get_submodule("hidden").children())[::2], mlp.get_submodule("output")]:
        weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
        if member is not None:
            weight, bias = weight[member].T, bias[member, 0]  # type: ignore[assignment]
        stock = nn.Linear(weight.shape[1], len(weight), device=weight.device)
        stock.load_state_dict({"weight": weight, "bias": bias})
        head.extend(nn.Sequential(stock, nn.ReLU()))
    return nn.Sequential(*list(head)[:-1])


def _minimize(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
