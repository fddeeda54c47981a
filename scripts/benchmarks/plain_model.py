"""LOMPO's world model as one would first write it: the baseline for speed, and a check on the loss.

Eager float32, stock layers, default memory layout and default Adam. It shares no code with the
package, and copies its first weights from the package's model.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.nn import functional as F

from mbrl.types import Windows


class PlainModel(nn.Module):
    def __init__(self, tuned: Any) -> None:
        super().__init__()
        rssm = tuned.rssm
        self.vector_keys = tuned.shapes.vector_keys
        self.encoder = nn.Sequential()
        for layer in tuned.encoder.layers[::2]:
            self.encoder.extend([_convolution(nn.Conv2d, layer), nn.ReLU()])
        self.project = _linear(tuned.decoder.project.weight, tuned.decoder.project.bias)
        self.decoder = nn.Sequential(_convolution(nn.ConvTranspose2d, tuned.decoder.first))
        for layer in tuned.decoder.layers[1::2]:
            self.decoder.extend([nn.ReLU(), _convolution(nn.ConvTranspose2d, layer)])

        self.latent_size, self.recurrent_size = rssm.sizes
        weight = torch.cat([rssm.from_latent.T, rssm.from_action.weight], 1)
        self.input = nn.Sequential(_linear(weight, rssm.from_action.bias), nn.ELU())
        self.cell = nn.GRUCell(self.recurrent_size, self.recurrent_size)
        self.cell.load_state_dict(rssm.cell.state_dict())
        weight = torch.cat([rssm.from_memory.T, rssm.from_embedding.weight], 1)
        self.posterior = nn.Sequential(
            _linear(weight, rssm.from_embedding.bias),
            nn.ELU(),
            _linear(rssm.posterior_head.weight, rssm.posterior_head.bias),
        )
        first, second = rssm.prior_heads.hidden[0], rssm.prior_heads.output
        self.priors = nn.ModuleList(
            nn.Sequential(
                _linear(first.weight[k].T, first.bias[k, 0]),
                nn.ELU(),
                _linear(second.weight[k].T, second.bias[k, 0]),
            )
            for k in range(rssm.members)
        )
        self.reward = _head(tuned.reward_head)
        self.terminal = tuned.terminal_head and _head(tuned.terminal_head)
        self.proprio = tuned.proprio_head and _head(tuned.proprio_head)
        self.to(tuned.device)
        self.optimizer = torch.optim.Adam(self.parameters(), 6e-4, eps=1e-7)

    def update(self, windows: Windows) -> Tensor:
        loss = self.loss(windows)
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), 100)
        self.optimizer.step()
        return loss.detach()

    def loss(self, windows: Windows) -> Tensor:
        length, batch_size = windows.valid.shape
        device = windows.valid.device
        frames = windows.observation["image"].flatten(0, 1).permute(0, 3, 1, 2).contiguous()
        images = frames.float() / 255 - 0.5
        # The package flattens the last map channels last.
        embedding = self.encoder(images).permute(0, 2, 3, 1).reshape(length, batch_size, -1)
        vectors = [windows.observation[key] for key in self.vector_keys]
        embedding = torch.cat([embedding, *vectors], -1)

        # Drawn in the package's order, so that one seed gives both the same samples.
        noise = torch.randn(length, batch_size, self.latent_size, device=device)
        members = torch.randint(len(self.priors), (length,), device=device).tolist()
        z = torch.zeros(batch_size, self.latent_size, device=device)
        h = torch.zeros(batch_size, self.recurrent_size, device=device)
        features, divergences = [], []
        for t in range(length):
            h = self.cell(self.input(torch.cat([z, windows.action[t]], -1)), h)
            prior = _normal(self.priors[members[t]](h))
            posterior = _normal(self.posterior(torch.cat([h, embedding[t]], -1)))
            z = posterior.mean + posterior.stddev * noise[t]
            features.append(torch.cat([z, h], -1))
            divergences.append(kl_divergence(posterior, prior).sum(-1))

        states = torch.cat(features)
        loss = torch.cat(divergences)
        loss = loss + _surprise(self.decoder(self.project(states)[:, :, None, None]), images)
        loss = loss + _surprise(self.reward(states), windows.reward.reshape(-1, 1))
        if self.proprio:
            loss = loss + _surprise(self.proprio(states), torch.cat(vectors, -1).flatten(0, 1))
        if self.terminal:
            ended = Bernoulli(logits=self.terminal(states)[:, 0])
            loss = loss - 10 * ended.log_prob(windows.is_terminal.flatten().float())
        mask = windows.valid.flatten().float()
        return (loss * mask).sum() / mask.sum()


def _surprise(mean: Tensor, value: Tensor) -> Tensor:
    """Each row's negative log-density under a unit Gaussian, less its constant."""
    return 0.5 * ((mean - value) ** 2).flatten(1).sum(1)


def _normal(output: Tensor) -> Normal:
    mean, raw_std = output.chunk(2, -1)
    return Normal(mean, F.softplus(raw_std) + 0.1, validate_args=False)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _convolution(kind: type[nn.Conv2d] | type[nn.ConvTranspose2d], tuned: Any) -> nn.Module:
    layer = kind(tuned.in_channels, tuned.out_channels, tuned.kernel_size, stride=2)
    layer.load_state_dict(tuned.state_dict())
    return layer


def _head(tuned: Any) -> nn.Sequential:
    head = nn.Sequential()
    for layer in tuned.hidden[::2]:
        head.extend([_linear(layer.weight, layer.bias), nn.ELU()])
    return head.append(_linear(tuned.output.weight, tuned.output.bias))
