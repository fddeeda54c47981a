"""The `data` config group: the user's files if given, else a bundled dataset."""

from collections.abc import Sequence

from mbrl.benchmarks.bundled import load_bundled
from mbrl.data.episodes import Episodes
from mbrl.data.loading import load_dataset
from mbrl.errors import MbrlError
from mbrl.nn.images import Side
from mbrl.types import IMAGE, Count


def open_dataset(
    *,
    name: str,
    path: str | list[str] | None = None,
    proprio: Sequence[str] = (),
    image_size: Side | None = None,
    render_episodes: Count | None = None,
) -> Episodes:
    if path is None:
        size = image_size or 64
        return load_bundled(name, image_size=size, episodes=render_episodes, proprio=proprio)
    data = load_dataset(path, proprio=proprio)
    height, width, _ = data.shapes.observation[IMAGE]
    if image_size not in (None, height):
        raise MbrlError(f"data.image_size={image_size}, but {path} holds {height}x{width} images.")
    return data
