"""Small parts, and stand-ins whose outputs can be worked out by hand."""

import resource
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from mbrl.nn.distributions import Gaussian
from mbrl.replay.windows import WindowSampler
from mbrl.types import Transitions
from mbrl.world_models.base import Prediction, WorldModel
from mbrl.world_models.dreamer_v2 import DreamerV2
from mbrl.world_models.rssm_ensemble import RSSMEnsemble
from tests.counting import counting_episodes

SMALL = {"depth": 4, "latent_size": 6, "recurrent_size": 16, "members": 3, "head_width": 16}
LIGHT = {
    "encoder": "patch",
    "decoder": "dense",
    "resolution": 32,
    "layer_norm": True,
    "train_all_members": True,
}


def small_model(shapes, **settings):
    return RSSMEnsemble(shapes, **SMALL | settings)


def small_dreamer(shapes, **settings):
    return DreamerV2(
        shapes, **SMALL | {"latent_size": 4, "classes": 5, "head_layers": 2} | settings
    )


def noisy_batch(terminal=(), keys=("image",), **options):
    """Four windows of six rows, some of them padded, with random frames and actions."""
    data = counting_episodes([3, 9], terminal, keys, **options)
    random = np.random.default_rng(0)
    data.observation["image"][:] = random.integers(256, size=data.observation["image"].shape)
    data = replace(data, action=random.uniform(-1, 1, data.action.shape).astype("f4"))
    batch = WindowSampler(data).sample(4, 6)
    assert 12 < batch.valid.sum() < 24
    return data.shapes, batch


def with_seed(function, *arguments):
    torch.manual_seed(1)
    return function(*arguments)


def shaken(model):
    """Biases start at zero, which would hide one that is dropped."""
    for weight in model.parameters():
        weight.data += 0.03 * torch.randn_like(weight)
    return model


def random_transitions(rows, state_size=3, action_size=2):
    return Transitions(
        torch.randn(rows, state_size),
        torch.rand(rows, action_size) * 2 - 1,
        torch.randn(rows),
        torch.randn(rows, state_size),
        (torch.arange(rows) % 3 == 0).float(),
    )


class CountingModel(WorldModel):
    """Its state is the count. An imagined step adds 1, earns 10, and is terminal at `end`.

    Its two members' means are 4 apart, so their mean disagreement is 2.
    """

    state_size = 1

    def __init__(self, shapes=None, end=float("inf")):
        super().__init__()
        self.shapes, self.end = shapes, end
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.frames_embedded = 0

    def embed(self, observation):
        self.frames_embedded += len(observation["count"])
        return observation["count"]

    def observe(self, embedding, action, state=None):
        return embedding

    def advance(self, state, action):
        return state + 1

    def predict(self, state):
        priors = Gaussian(torch.stack([state - 2, state + 2]), torch.ones(2, *state.shape))
        ended = (state[:, 0] == self.end).float()
        return Prediction(state, torch.full_like(ended, 10), ended, state, priors)

    def loss(self, windows):
        raise NotImplementedError

    update = loss


@contextmanager
def disk_full_after(size):
    """Writes past `size` bytes of any file fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
