"""DrQ's networks: convolutions over a stack of frames, and the projection that follows them."""

import math
from collections.abc import Sequence
from typing import Annotated

import torch
from annotated_types import Ge
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.errors import MbrlError
from mbrl.nn.augmentation import random_shifts
from mbrl.nn.layers import orthogonal
from mbrl.nn.precision import autocast
from mbrl.types import IMAGE, Observation, Row, Shapes

FeatureSize = Annotated[int, Ge(2)]  # A layer norm makes a lone feature constant.


class StackEncoder(nn.Module):
    """Features of the last few frames, followed by the newest vectors. Either may be absent.

    It is also a `Filter`, whose state is those frames and vectors, flattened.
    """

    def __init__(
        self,
        shapes: Shapes,
        *,
        frames: int,
        channels: int,
        strides: Sequence[int],
        shift: int,
        centred: bool,
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        self.shapes, self.frames, self.shift = shapes, frames, shift
        self.centred, self.precision = centred, precision
        self.layers = nn.ModuleList()
        self.pixel_size = self._stack_size = 0
        if IMAGE in shapes.observation:
            *sides, colours = shape = shapes.observation[IMAGE]
            for index, stride in enumerate(strides):
                self.layers.append(
                    nn.Conv2d(channels if index else frames * colours, channels, 3, stride)
                )
                sides = [(side - 3) // stride + 1 for side in sides]
            if not strides or min(sides) < 1:
                raise MbrlError(
                    f"agent.strides={list(strides)} do not suit images of {shape[0]}x{shape[1]}."
                )
            if 2 * shift >= min(shape[:2]):
                raise MbrlError(f"agent.shift={shift} is half or more of the image's side.")
            self.pixel_size = channels * math.prod(sides)
            self._stack_size = frames * math.prod(shape)
        self.register_buffer("_like", torch.zeros(()), persistent=False)
        self.apply(orthogonal).to(memory_format=torch.channels_last)

    @property
    def device(self) -> torch.device:
        return self.get_buffer("_like").device

    def views(self, observation: Observation, count: int = 1) -> Observation:
        """`count` shifted copies of a batch, end to end. Images are stacks, [B, F, H, W, C]."""
        views = {key: observation[key].repeat(count, 1) for key in self.shapes.vector_keys}
        if self.pixel_size:
            views[IMAGE] = random_shifts(self._as_channels(observation[IMAGE]), self.shift, count)
        return views

    def forward(self, views: Observation) -> Tensor:
        parts = [self._convolve(views[IMAGE])] if self.pixel_size else []
        parts += [views[key] for key in self.shapes.vector_keys]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def initial(self, batch_size: int) -> Tensor:
        size = self._stack_size + self.shapes.vector_size
        return torch.zeros(batch_size, size, device=self.device)

    def step(self, state: Tensor, row: Row) -> Tensor:
        """An episode's first frame fills the stack."""
        parts = [row.observation[key] for key in self.shapes.vector_keys]
        if self.pixel_size:
            frame = row.observation[IMAGE].flatten(1).float()
            older = state[:, frame.shape[1] : self._stack_size]
            older = torch.where(row.is_first[:, None], frame.repeat(1, self.frames - 1), older)
            parts = [older, frame, *parts]
        return torch.cat(parts, -1)

    def features(self, state: Tensor) -> Tensor:
        if not self.pixel_size:
            return state
        stacks = state[:, : self._stack_size].unflatten(1, (-1, *self.shapes.observation[IMAGE]))
        pixels = self._convolve(self._as_channels(stacks))
        return torch.cat([pixels.float(), state[:, self._stack_size :]], -1)

    def _as_channels(self, stacks: Tensor) -> Tensor:
        """[B, F, H, W, C] -> [B, H, W, F·C], still from 0 to 255."""
        count, frames, height, width, colours = stacks.shape
        images = stacks.new_empty(count, height, width, frames * colours)
        # Plane by plane, because one permuted copy moves C values at a time and is 10 times slower.
        for plane in range(frames * colours):
            images[..., plane] = stacks[:, plane // colours, ..., plane % colours]
        return images.to(self.precision)

    def _convolve(self, images: Tensor) -> Tensor:
        first, *rest = self.layers
        assert isinstance(first, nn.Conv2d)
        assert first.bias is not None
        # Scaling the few weights saves two passes over the many pixels.
        bias = first.bias - first.weight.sum((1, 2, 3)) / 2 if self.centred else first.bias
        with autocast(images.device, self.precision):
            maps = F.conv2d(images.permute(0, 3, 1, 2), first.weight / 255, bias, first.stride)
            for layer in rest:
                maps = layer(maps.relu_())
        return maps.relu_().permute(0, 2, 3, 1).flatten(1)


class Projection(nn.Module):
    """Narrows the pixels' part of an encoder's features. Its vectors pass as they are."""

    def __init__(self, encoder: StackEncoder, size: int) -> None:
        super().__init__()
        self._sizes = [encoder.pixel_size, encoder.shapes.vector_size]
        self.size = encoder.shapes.vector_size
        if encoder.pixel_size:
            self.linear, self.norm = nn.Linear(encoder.pixel_size, size), nn.LayerNorm(size)
            self.size += size

    def forward(self, features: Tensor) -> Tensor:
        if not self._sizes[0]:
            return features
        # Not split needlessly, because a split's gradient is a copy of all the features.
        pixels, *vectors = features.split(self._sizes, -1) if self._sizes[1] else [features]
        return torch.cat([self.norm(self.linear(pixels).float()).tanh(), *vectors], -1)
