"""Online agents in source tasks, made ready to help a target of another task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.agents.dreamer_v2 import DreamerAgent
from mbrl.collecting.lockstep import Lockstep
from mbrl.envs.names import env_factory
from mbrl.envs.spaces import EnvFactory, offering, shapes_of
from mbrl.errors import MbrlError
from mbrl.replay.episode_buffer import EpisodeBuffer
from mbrl.runtime.optimizer import Moments
from mbrl.runtime.randomness import derive_seed
from mbrl.training.acting import Acting
from mbrl.training.online_stages import OnlineDreamer
from mbrl.types import Count, Natural, Shapes
from mbrl.world_models.rssm_model import RSSMModel

type MakeParts = Callable[
    [str, Shapes, Mapping[str, Any], Mapping[str, Any]], tuple[RSSMModel, DreamerAgent]
]
"""From a name, shapes, and the model's and the agent's differences from the target's settings."""


class Pretrained(NamedTuple):
    """A finished online run."""

    model: RSSMModel
    agent: DreamerAgent
    episodes: Sequence[Path]
    steps: int
    task: str


@dataclass(frozen=True)
class SourceSettings:
    """configs/method/finetune.yaml explains each one."""

    tasks: Sequence[str] = ("walker_walk",)
    env_options: Mapping[str, Any] = field(default_factory=dict)
    world_model: Mapping[str, Any] = field(default_factory=dict)
    agent: Mapping[str, Any] = field(default_factory=dict)
    updates: Natural = 3000
    envs: Count = 1
    random_steps: Natural = 2500
    pretrain_updates: Natural = 100
    steps_per_update: Count = 5
    capacity: Count = 2_000_000
    batch_size: Count = 50
    start_windows: Count | None = None


def check_sources(settings: SourceSettings, scored_in: str | None) -> None:
    """What can be found wrong with no data, which may take long to make."""
    if scored_in in settings.tasks:
        raise MbrlError(
            f"env is {scored_in}, and method.source.tasks is [{', '.join(settings.tasks)}]. A "
            "source learns online, so the score would not be an offline one. Choose another "
            "source, or env=none."
        )
    # pixels_only needs an image size, which the data gives.
    options = {key: value for key, value in settings.env_options.items() if key != "pixels_only"}
    for task in dict.fromkeys(settings.tasks):
        env_factory(task, **options)().close()


def make_sources(
    settings: SourceSettings,
    target: RSSMModel,
    make_parts: MakeParts,
    pretrained: Sequence[Pretrained],
    *,
    run_dir: Path,
    seed: int,
    window: int,
) -> dict[str, OnlineDreamer]:
    """By the name of each one's stages. A pretrained source goes on from where its run ended."""
    if not settings.tasks or len(pretrained) not in (0, len(settings.tasks)):
        raise MbrlError(
            f"method.source.tasks names {len(settings.tasks)} tasks, and init_from.source "
            f"{len(pretrained)} runs. Give one or more tasks, and a run for each or for none."
        )
    sources = {}
    for index, task in enumerate(settings.tasks):
        name = "source" if len(settings.tasks) == 1 else f"source_{index}"
        make_env = offering(env_factory(task, **settings.env_options), target.shapes)
        if not target.shapes.vector_keys:  # A reused run's episodes may have no vectors either.
            make_env = partial(make_env, pixels_only=True)
        shapes = _shapes(task, make_env, target.shapes)
        if pretrained:
            model, agent, episodes, steps, learned = pretrained[index]
            if learned != task:
                raise MbrlError(
                    f"The run in init_from.source learned {learned}, but method.source.tasks "
                    f"names {task}."
                )
        else:
            model, agent = make_parts(name, shapes, settings.world_model, settings.agent)
            episodes, steps = [], 0
        _check_fit(task, model, shapes, target)
        agent.check_model(model)
        widen_actions(model, target.shapes.action_size)
        folder = Path(run_dir, f"{name}_episodes")
        buffer = EpisodeBuffer(
            model.shapes, folder, model.device, capacity=settings.capacity, inherited=episodes
        )
        envs = Lockstep(make_env, shapes.actions, settings.envs, derive_seed(seed, name))
        sources[name] = OnlineDreamer(
            model,
            agent,
            Acting(model, envs, buffer, steps=steps),
            settings.batch_size,
            window,
            settings.start_windows,
            steps if pretrained else settings.random_steps,
            0 if pretrained else settings.pretrain_updates,
            settings.steps_per_update,
        )
    return sources


def widen_actions(model: RSSMModel, size: int) -> None:
    """Let a model take actions of up to `size` values. A shorter one is padded with zeros."""
    layer = model.rssm.from_action
    size = max(size, layer.in_features)
    layer.register_forward_pre_hook(partial(_pad_input, size))
    layer.weight.data, layer.in_features = _pad(layer.weight.data, size), size
    if moments := model.optimizer.moments.get(layer.weight):
        widened = (_pad(each, size) for each in moments[1:])
        model.optimizer.moments[layer.weight] = Moments(moments.step, *widened)


@torch.no_grad()
def copy_weights(source: nn.Module, target: nn.Module, action_sizes: tuple[int, int]) -> None:
    """For fine-tuning. If the two differ in their number of actions, the first ones are shared."""
    shared = min(action_sizes)
    for name, weight, old in _pairs(source, target):
        assert old is not None
        if name.endswith("from_action.weight"):
            weight[:, :shared] = old[:, :shared]
        elif "actor.output" in name:
            # Rows are all the locations, then all the scales.
            new, old = (
                x.unflatten(0, (-1, n))
                for x, n in zip((weight, old), action_sizes[::-1], strict=True)
            )
            new[:, :shared] = old[:, :shared]
        else:
            weight.copy_(old)


def check_copyable(source: nn.Module, target: nn.Module) -> None:
    for name, weight, old in _pairs(source, target):
        is_per_action = "from_action" in name or "actor.output" in name
        if old is None or not (is_per_action or old.shape == weight.shape):
            raise MbrlError(f"The source and the target differ in {name}, so it cannot be copied.")


def _pairs(source: nn.Module, target: nn.Module) -> Iterator[tuple[str, Tensor, Tensor | None]]:
    """The target's weights and statistics, beside the source's. Optimisers start afresh."""
    theirs = source.state_dict()
    for name, value in target.state_dict().items():
        # A source whose task never ends has no discount head to give.
        is_new = name.startswith(("penalty_weight", "terminal_head")) and name not in theirs
        if "optimizer" not in name and not is_new:
            yield name, value, theirs.get(name, theirs.get(name.removeprefix("averaged_")))


def _pad(values: Tensor, size: int) -> Tensor:
    return F.pad(values, (0, size - values.shape[-1]))


def _pad_input(size: int, _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return _pad(inputs[0], size)


def _shapes(task: str, make_env: EnvFactory, target: Shapes) -> Shapes:
    with make_env() as env:
        shapes = shapes_of(env)
    seen = {key: shapes.observation.get(key) for key in target.observation}
    if seen != target.observation or shapes.discrete != target.discrete:
        raise MbrlError(
            f"The source {task} has {seen} and {shapes.actions}, but the target's data has "
            f"{target.observation} and {target.actions}."
        )
    return replace(shapes, observation=target.observation)


def _check_fit(task: str, source: RSSMModel, shapes: Shapes, target: RSSMModel) -> None:
    if (source.shapes.observation, source.shapes.actions) != (shapes.observation, shapes.actions):
        raise MbrlError(f"The source's model is for {source.shapes}, but {task} has {shapes}.")
    for what in ("state_size", "image_embedding_size", "resolution"):
        theirs, ours = (getattr(model, what, None) for model in (source, target))
        if theirs != ours:
            raise MbrlError(
                f"The source's world model ({task}) has {what} {theirs}, but the target's has "
                f"{ours}. Each reads the other's features, so the two must be equal."
            )
