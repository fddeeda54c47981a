"""The recurrent state-space model, with an ensemble of prior heads."""

import torch
from torch import Tensor, nn

from mbrl.nn.distributions import Gaussian
from mbrl.nn.layers import MLP, Activation, linear, nonlinearity


class RSSM(nn.Module):
    """A state is the stochastic latent z and the recurrent memory h, side by side: [B, Z + H].

    The input layer reads [z; a] and the posterior reads [h; e]. Each is kept as two maps, so that
    the halves that do not depend on the recurrence run once, outside the loop over time.
    """

    def __init__(
        self,
        action_size: int,
        embedding_size: int,
        *,
        latent_size: int,
        recurrent_size: int,
        members: int,
        activation: Activation,
        layer_norm: bool,
    ) -> None:
        super().__init__()
        width = recurrent_size
        self.sizes = [latent_size, recurrent_size]
        self.members = members
        self.from_action, self.from_latent = _split_linear(action_size, latent_size, width)
        self.from_embedding, self.from_memory = _split_linear(embedding_size, width, width)
        self.nonlinearity = nonlinearity(width, activation, layer_norm)
        self.cell = nn.GRUCell(width, width)
        nn.init.xavier_uniform_(self.cell.weight_ih)
        nn.init.orthogonal_(self.cell.weight_hh)
        nn.init.zeros_(self.cell.bias_ih)
        nn.init.zeros_(self.cell.bias_hh)
        self.posterior_head = linear(width, 2 * latent_size)
        self.prior_heads = MLP(
            width,
            2 * latent_size,
            width=width,
            layers=1,
            activation=activation,
            layer_norm=layer_norm,
            members=members,
        )

    def observe(self, state: Tensor, evidence: Tensor, action: Tensor) -> tuple[Tensor, Gaussian]:
        """Sampled states and posteriors, [T, B, ·]. `evidence` is `from_embedding`'s output."""
        latent, memory = state.split(self.sizes, -1)
        noises = torch.randn(*action.shape[:2], self.sizes[0], device=action.device)
        steps = []
        for drive, seen, noise in zip(self.from_action(action), evidence, noises, strict=True):
            memory = self._recur(latent, memory, drive)
            hidden = self.nonlinearity(torch.addmm(seen, memory, self.from_memory))
            posterior = Gaussian.from_output(self.posterior_head(hidden))
            latent = posterior.sample(noise)
            steps.append((latent, memory, *posterior))
        latents, memories, means, stds = map(torch.stack, zip(*steps, strict=True))
        return torch.cat([latents, memories], -1), Gaussian(means, stds)

    def priors(self, memory: Tensor) -> Gaussian:
        """Every member's prediction of the latent. [..., H] -> [K, ..., Z]"""
        output = self.prior_heads(memory.flatten(0, -2))
        return Gaussian.from_output(output.unflatten(1, memory.shape[:-1]))

    def imagine(self, state: Tensor, action: Tensor) -> tuple[Tensor, Gaussian]:
        """The next state, sampled from one random member, and the priors of all members."""
        latent, memory = state.split(self.sizes, -1)
        memory = self._recur(latent, memory, self.from_action(action))
        priors = self.priors(memory)
        member = torch.randint(self.members, (1,), device=state.device)
        latent = Gaussian(priors.mean[member][0], priors.std[member][0]).sample()
        return torch.cat([latent, memory], -1), priors

    def latent(self, state: Tensor) -> Tensor:
        return state[..., : self.sizes[0]]

    def memory(self, state: Tensor) -> Tensor:
        return state[..., self.sizes[0] :]

    def _recur(self, latent: Tensor, memory: Tensor, drive: Tensor) -> Tensor:
        return self.cell(self.nonlinearity(torch.addmm(drive, latent, self.from_latent)), memory)


def _split_linear(first: int, second: int, outputs: int) -> tuple[nn.Linear, nn.Parameter]:
    """A linear map of [x; y], as a layer for x and a matrix [Y, O] for y, initialised as one."""
    whole = nn.init.xavier_uniform_(torch.empty(outputs, first + second))
    layer = nn.Linear(first, outputs)
    layer.weight.data.copy_(whole[:, :first])
    nn.init.zeros_(layer.bias)
    return layer, nn.Parameter(whole[:, first:].T.contiguous())
