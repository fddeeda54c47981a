"""Laying out videos and encoding them. A video is uint8 [T, H, W, C]."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

FRAMES_PER_SECOND = 20


def side_by_side(videos: Sequence[np.ndarray]) -> np.ndarray:
    """A video that ends early holds its last frame."""
    steps = np.arange(max(map(len, videos)))
    return np.concatenate([video.take(steps, 0, mode="clip") for video in videos], 2)


def comparison(truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The truth, the prediction under it, then their difference around mid grey."""
    difference = (prediction.astype(np.int16) - truth + 255) // 2
    return np.concatenate([truth, prediction, difference.astype(np.uint8)], 1)


def encode_gif(video: np.ndarray) -> bytes:
    length, height, width, _ = video.shape
    rgb = np.broadcast_to(video, (length, height, width, 3)).reshape(-1, width, 3)
    # One palette for the whole clip, so that colours do not flicker.
    strip = Image.fromarray(rgb).quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (strip.crop((0, t * height, width, (t + 1) * height)) for t in range(length))
    file = io.BytesIO()
    duration = 1000 // FRAMES_PER_SECOND
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=duration, loop=0, optimize=False
    )
    return file.getvalue()
