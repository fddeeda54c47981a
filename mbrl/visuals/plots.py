"""Line plots, as PNG."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float, **settings: Any) -> Figure:
    from matplotlib.figure import Figure  # Here, because it takes a while to import.

    return Figure(figsize=(width, height), dpi=100, **settings)


def to_png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def reward_plot(episodes: Sequence[Sequence[float]]) -> bytes:
    """Reward against time, a line for each episode."""
    figure = new_figure(6, 3.2)
    axis = figure.add_axes((0.13, 0.15, 0.84, 0.81), xlabel="Step", ylabel="Reward")
    for rewards in episodes:
        axis.plot(range(1, len(rewards) + 1), rewards, linewidth=1, alpha=0.7)
    return to_png(figure)
