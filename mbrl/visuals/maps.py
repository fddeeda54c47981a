"""Paths, reward maps and predicted rewards, with a panel for each task or moment. As PNG."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mbrl.visuals.plots import new_figure, to_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Axes = tuple[np.ndarray, np.ndarray]
PANEL_INCHES = 2.2


class Scene(NamedTuple):
    """The lines that show a task, and the positions of each try at it. All are [P, 2]."""

    outline: Sequence[np.ndarray]
    paths: Sequence[np.ndarray]


def path_plot(axes: Axes, scenes: Sequence[Scene]) -> bytes:
    figure, panels = _maps(axes, 1, len(scenes))
    for panel, scene in zip(panels[0], scenes, strict=True):
        _draw(panel, scene, "black")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center")
    return to_png(figure)


def belief_plot(
    axes: Axes, scenes: Sequence[Sequence[Scene]], rewards: np.ndarray, steps: Sequence[int]
) -> bytes:
    """A row for each task and a column for each moment. `rewards` is [tasks, moments, Y, X]."""
    figure, panels = _maps(axes, *rewards.shape[:2])
    for (row, column), panel in np.ndenumerate(panels):
        mesh = panel.pcolormesh(
            *axes, rewards[row, column], cmap="Greens", vmin=rewards.min(), vmax=rewards.max()
        )
        _draw(panel, scenes[row][column], "red")
    for panel, step in zip(panels[0], steps, strict=True):
        panel.set_title(f"After {step} steps", fontsize="medium")
    figure.colorbar(mesh, ax=panels, label="Expected reward", aspect=30)
    return to_png(figure)


def prediction_plot(truth: np.ndarray, predicted: np.ndarray) -> bytes:
    """Rewards against time, a panel for each task. Both are [tasks, T]."""
    figure = new_figure(PANEL_INCHES * len(truth) + 1, PANEL_INCHES, layout="constrained")
    panels = figure.subplots(1, len(truth), sharey=True, squeeze=False)[0]
    steps = np.arange(1, truth.shape[1] + 1)
    for panel, true, expected in zip(panels, truth, predicted, strict=True):
        panel.plot(steps, true, color="black", linewidth=1, label="True")
        panel.plot(steps, expected, color="tab:green", linewidth=1, label="Predicted")
        panel.set_xlabel("Step")
    panels[0].set_ylabel("Reward")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return to_png(figure)


def _maps(axes: Axes, rows: int, columns: int) -> tuple[Figure, Any]:
    x, y = ((each[0] - (half := (each[1] - each[0]) / 2), each[-1] + half) for each in axes)
    height = PANEL_INCHES * (y[1] - y[0]) / (x[1] - x[0])
    figure = new_figure(PANEL_INCHES * columns + 1, height * rows + 0.3, layout="constrained")
    look = {"xlim": x, "ylim": y, "xticks": [], "yticks": [], "aspect": "equal"}
    return figure, figure.subplots(rows, columns, squeeze=False, subplot_kw=look)


def _draw(panel: Any, scene: Scene, colour: str) -> None:
    for line in scene.outline:
        panel.plot(*line.T, color=colour, linewidth=1)
    for number, path in enumerate(scene.paths):
        # Earlier tries are wider, so that they show where later ones take the same way.
        width = 1 + 0.9 * (len(scene.paths) - 1 - number)
        panel.plot(*path.T, linewidth=width, label=f"Try {number + 1}")
