"""LOMPO's world model (Rafailov et al., 2021): a Gaussian RSSM with an ensemble of priors."""

from functools import partial
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from mbrl.errors import MbrlError, choose
from mbrl.nn.distributions import Gaussian
from mbrl.nn.images import DECODERS, ENCODERS, check_image_shape, to_frames, to_images
from mbrl.nn.layers import MLP, Activation
from mbrl.nn.precision import autocast
from mbrl.runtime.optimizer import Optimizer
from mbrl.types import (
    IMAGE,
    Count,
    Fraction,
    Metrics,
    Natural,
    NonNegative,
    Observation,
    Positive,
    Shapes,
    Windows,
)
from mbrl.world_models.base import Prediction, WorldModel
from mbrl.world_models.rssm import RSSM


class RSSMEnsemble(WorldModel):
    """The defaults are the published settings. configs/world_model explains each one."""

    def __init__(
        self,
        shapes: Shapes,
        *,
        encoder: Literal["conv", "patch"] = "conv",
        decoder: Literal["conv", "dense"] = "conv",
        resolution: Literal[32, 64, 128] | None = None,
        depth: Count = 32,
        latent_size: Count = 64,
        recurrent_size: Count = 256,
        members: Count = 7,
        head_width: Count = 256,
        activation: Activation = "elu",
        layer_norm: bool = False,
        termination_head: bool | Literal["auto"] = "auto",
        squash_rewards: bool = False,
        train_all_members: bool = False,
        kl_weight: NonNegative = 1.0,
        kl_balance: Fraction | None = None,
        reward_weight: NonNegative = 1.0,
        terminal_weight: NonNegative = 10.0,
        learning_rate: Positive = 6e-4,
        warmup_updates: Natural = 0,
        decay_updates: Natural | None = None,
        adam_epsilon: Positive = 1e-7,
        clip_norm: Positive | None = 100.0,
        precision: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        check_image_shape(shapes.observation[IMAGE])
        self.frame_side, _, channels = shapes.observation[IMAGE]
        self.resolution = min(resolution or self.frame_side, self.frame_side)
        if self.resolution == 32 and "conv" in (encoder, decoder):
            raise MbrlError("The conv encoder and decoder need a resolution of 64 or 128, not 32.")
        image_shape = (self.resolution, self.resolution, channels)
        self.shapes = shapes
        self.state_size = latent_size + recurrent_size
        self.precision = precision
        self.squash_rewards = squash_rewards
        self.train_all_members = train_all_members
        self.kl_balance = kl_balance
        self.loss_weights = {"kl": kl_weight, "reward": reward_weight, "terminal": terminal_weight}

        self.encoder = choose("encoder", encoder, ENCODERS)(image_shape, depth)
        self.decoder = choose("decoder", decoder, DECODERS)(self.state_size, image_shape, depth)
        self.rssm = RSSM(
            shapes.action_size,
            self.encoder.size + shapes.vector_size,
            latent_size=latent_size,
            recurrent_size=recurrent_size,
            members=members,
            activation=activation,
            layer_norm=layer_norm,
        )
        head = partial(
            MLP, self.state_size, width=head_width, activation=activation, layer_norm=layer_norm
        )
        ends = shapes.has_terminals if termination_head == "auto" else termination_head
        self.reward_head = head(1, layers=2)
        self.terminal_head = head(1, layers=3) if ends else None
        self.proprio_head = head(shapes.vector_size, layers=3) if shapes.vector_size else None
        self.optimizer = Optimizer(
            "model",
            self.parameters(),
            learning_rate,
            epsilon=adam_epsilon,
            clip_norm=clip_norm,
            warmup_updates=warmup_updates,
            decay_updates=decay_updates,
        )

    def update(self, windows: Windows) -> Metrics:
        loss, metrics = self.loss(windows)
        return metrics | self.optimizer.minimize(loss)

    def loss(self, windows: Windows) -> tuple[Tensor, Metrics]:
        """The negative evidence bound per valid row, less its constants."""
        length, batch_size = windows.valid.shape
        observation = {key: value.flatten(0, 1) for key, value in windows.observation.items()}
        images = self._images(observation)
        evidence = self._embed(images, observation).unflatten(0, (length, batch_size))
        states, posterior = self.rssm.observe(self.initial(batch_size), evidence, windows.action)
        with autocast(self.device, self.precision):
            priors = self.rssm.priors(self.rssm.memory(states))
            states = states.flatten(0, 1)
            reward = self.reward_head(states)[:, 0]
            terms = {
                "image": self._image_error(self.decoder(states), images),
                "reward": (reward - self.scale_reward(windows.reward.flatten())).square() / 2,
                "kl": self._kl(posterior, priors).flatten(),
            }
            if self.proprio_head is not None:
                error = self.proprio_head(states) - torch.cat(self._vectors(observation), -1)
                terms["proprio"] = error.square().sum(-1) / 2
            if self.terminal_head is not None:
                terms["terminal"] = F.binary_cross_entropy_with_logits(
                    self.terminal_head(states)[:, 0],
                    windows.is_terminal.flatten().float(),
                    reduction="none",
                )
        share = windows.valid.flatten() / windows.valid.sum()
        means = {name: (term * share).sum() for name, term in terms.items()}
        weighted = [self.loss_weights.get(name, 1.0) * mean for name, mean in means.items()]
        return torch.stack(weighted).sum(), {f"{k}_loss": v.detach() for k, v in means.items()}

    def embed(self, observation: Observation) -> Tensor:
        return self._embed(self._images(observation), observation)

    def observe(self, embedding: Tensor, action: Tensor, state: Tensor | None = None) -> Tensor:
        state = self.initial(action.shape[1]) if state is None else state
        return self.rssm.observe(state, embedding, action)[0]

    def imagine(self, state: Tensor, action: Tensor) -> Prediction:
        state, priors = self.rssm.imagine(state, action)
        reward = self.reward_head(state)[:, 0]
        terminal = torch.zeros_like(reward)
        if self.terminal_head is not None:
            terminal = (self.terminal_head(state)[:, 0] > 0).float()
        return Prediction(state, reward, terminal, self.rssm.latent(state), priors)

    def draw(self, state: Tensor) -> Tensor:
        return to_frames(self.decoder(state), self.frame_side)

    def scale_reward(self, reward: Tensor) -> Tensor:
        return reward.tanh() if self.squash_rewards else reward

    def _images(self, observation: Observation) -> Tensor:
        return to_images(observation[IMAGE], self.resolution, self.precision)

    def _embed(self, images: Tensor, observation: Observation) -> Tensor:
        with autocast(self.device, self.precision):
            embedding = torch.cat([self.encoder(images), *self._vectors(observation)], -1)
            return self.rssm.from_embedding(embedding).float()

    def _vectors(self, observation: Observation) -> list[Tensor]:
        return [observation[key] for key in self.shapes.vector_keys]

    def _image_error(self, predicted: Tensor, images: Tensor) -> Tensor:
        """Half the squared error of each image. A coarse pixel counts for all that it covers."""
        covered = (self.frame_side // self.resolution) ** 2
        error = (predicted - images).flatten(1).float()
        return error.square().sum(1) * (covered / 2)

    def _kl(self, posterior: Gaussian, priors: Gaussian) -> Tensor:
        """[T, B, Z], [K, T, B, Z] -> [T, B]"""
        if not self.train_all_members:
            steps = torch.arange(len(posterior.mean), device=self.device)
            member = torch.randint_like(steps, self.rssm.members)
            priors = Gaussian(priors.mean[member, steps][None], priors.std[member, steps][None])
        if self.kl_balance is None:
            return posterior.kl(priors).mean(0)
        to_priors, to_posterior = posterior.detach().kl(priors), posterior.kl(priors.detach())
        return torch.lerp(to_posterior, to_priors, self.kl_balance).mean(0)
