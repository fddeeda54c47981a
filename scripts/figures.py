"""Draw the manual's figures from finished runs: .venv/bin/python scripts/figures.py RUN_DIR..."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import torch
import yaml

import mbrl
from mbrl.agents.policy import Policy
from mbrl.envs.dmc import DMControl
from mbrl.types import Windows

FIGURES = Path(__file__).resolve().parent.parent / "docs" / "figures"
CURVES = [
    ("world_model", "image_loss", "Image loss"),
    ("world_model", "kl_loss", "KL, nats"),
    ("agent", "value", "Predicted value"),
    ("evaluation", "return_mean", "Return (dots: final policy)"),
]
FIRST_STEP, CONTEXT, SHOWN = 200, 5, [0, 2, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19]


def draw_curves(runs: list[Path]) -> None:
    """A colour for each seed. Runs without the penalty are dotted."""
    figure, axes = plt.subplots(1, len(CURVES), figsize=(13, 3), layout="constrained")
    for run in runs:
        result = _result(run)
        lines = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
        penalised = yaml.safe_load((run / "config.yaml").read_text())["agent"]["penalty"] != "none"
        colour = f"C{result['seed']}"
        label = f"seed {result['seed']}" + ("" if penalised else ", no penalty")
        for axis, (stage, key, title) in zip(axes, CURVES, strict=True):
            part = "Model" if stage == "world_model" else "Agent"
            axis.set(title=title, xlabel=f"{part} updates")
            if points := [(line["update"], line[key]) for line in lines if line["stage"] == stage]:
                style = "-" if penalised else ":"
                axis.plot(*zip(*points, strict=True), style, color=colour, label=label)
        final = result["stages"][-1]["updates"], result["evaluation"]["return_mean"]
        axes[-1].plot(*final, "o", color=colour, fillstyle="full" if penalised else "none")
    axes[-1].axhline(result["dataset"]["return_mean"], color="grey", ls="--", label="data's mean")
    axes[-1].set_ylim(0, 1000)
    figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(FIGURES / f"{result['experiment']}_curves.png", dpi=100)


def draw_online_curves(runs: list[Path]) -> None:
    """Return against frames, a colour for each agent."""
    figure, axis = plt.subplots(figsize=(7, 3), layout="constrained")
    colours: dict[str, str] = {}
    for run in runs:
        config = yaml.safe_load((run / "config.yaml").read_text())
        name = config["agent"]["_target_"].rpartition(".")[2].replace("V2", "-v2")
        name += "" if config["agent"]["shift"] else ", no augmentation"
        label = None if name in colours else name
        colour = colours.setdefault(name, f"C{len(colours)}")
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        scores = [(x["update"], x["return_mean"]) for x in lines if "evaluation" in x["stage"]]
        updates, returns = np.array(scores).T
        steps = config["method"]["random_steps"] + config["method"]["steps_per_update"] * updates
        frames = steps * config["env"]["action_repeat"] / 1000
        axis.plot(frames[:-1], returns[:-1], color=colour, label=label)
        axis.plot(frames[-1], returns[-1], "o", color=colour)
    axis.set(xlabel="Thousands of frames", ylabel="Return (dots: final policy)", ylim=(0, 1000))
    axis.legend(frameon=False)
    figure.savefig(FIGURES / f"{_result(runs[0])['experiment']}_curves.png", dpi=100)


def draw_calibrated_curves(runs: list[Path]) -> None:
    """A colour for each dataset, whose mean is dashed."""
    figure, axis = plt.subplots(figsize=(7.5, 3), layout="constrained")
    for number, run in enumerate(runs):
        name = yaml.safe_load((run / "config.yaml").read_text())["data"]["name"]
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        scores = [(x["update"], x["return_mean"]) for x in lines if x["stage"] == "evaluation"]
        axis.plot(*zip(*scores, strict=True), ".-", color=f"C{number}", label=name)
        axis.axhline(_result(run)["dataset"]["return_mean"], color=f"C{number}", ls="--", lw=0.8)
    axis.set(xlabel="Agent updates", ylabel="Return (dashed: the data's)", ylim=(0, 1000))
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(FIGURES / "calibrated_walker_curves.png", dpi=100)


def draw_prediction(run: Path) -> None:
    """On a new episode by the run's own policy, which the model has never seen."""
    torch.manual_seed(0)
    frames, actions = _play(mbrl.load_policy(run), FIRST_STEP + SHOWN[-1] + 1)
    truth, action = (torch.tensor(np.stack(x[FIRST_STEP:]))[:, None] for x in (frames, actions))
    unused = torch.zeros(len(action), 1)
    windows = Windows({"image": truth}, action, unused, unused, unused)
    prediction = mbrl.load_world_model(run).dream(windows, CONTEXT)
    figure, axes = plt.subplots(2, len(SHOWN), figsize=(12, 2.25), layout="compressed")
    for row, video, name in zip(axes, (truth, prediction), ("Truth", "Model"), strict=True):
        row[0].set_ylabel(name)
        for axis, step in zip(row, SHOWN, strict=True):
            axis.imshow(video[step, 0])
            axis.set(xticks=[], yticks=[])
    for axis, step in zip(axes[0], SHOWN, strict=True):
        axis.set_title("seen" if step < CONTEXT else f"+{step - CONTEXT + 1}", fontsize=10)
    figure.savefig(FIGURES / "lompo_walker_prediction.png", dpi=100)


def _result(run: Path) -> dict[str, Any]:
    return json.loads((run / "result.json").read_text())


def _play(policy: Policy, steps: int) -> tuple[list[Any], list[Any]]:
    with DMControl("walker", "walk", image_size=64) as env:
        observation, _ = env.reset(seed=0)
        frames, actions = [observation["image"]], [np.zeros(6, np.float32)]
        for _ in range(steps):
            actions.append(policy.act(observation))
            observation, *_ = env.step(actions[-1])
            frames.append(observation["image"])
    return frames, actions


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    first = _result((runs := list(map(Path, sys.argv[1:])))[0])
    if "explained" in first:
        draw_calibrated_curves(runs)
    else:
        (draw_online_curves if first["dataset"] is None else draw_curves)(runs)
    if first["experiment"] == "lompo_walker":
        draw_prediction(runs[0])
