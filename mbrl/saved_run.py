"""Loading what a run learned, from one checkpoint alone: no dataset or simulator."""

from os import PathLike
from pathlib import Path
from typing import Any, cast

from torch import nn

from mbrl.agents.filters import filter_for, model_or_whole
from mbrl.agents.policy import Policy, VectorFilter
from mbrl.agents.stack_agent import StackAgent
from mbrl.config import Config
from mbrl.errors import MbrlError
from mbrl.recipes import Recipe
from mbrl.runtime.checkpoints import list_checkpoints, load_checkpoint
from mbrl.runtime.device import resolve_device, resolve_precision
from mbrl.runtime.randomness import seeded
from mbrl.types import Filter, Shapes
from mbrl.world_models.base import WorldModel


class SavedRun:
    """`path` is a checkpoint, or a run's folder, which stands for its latest."""

    def __init__(
        self, path: str | PathLike[str], device: str = "cpu", precision: str | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise MbrlError(f"{self.path} is not a run: there is no such file or folder.")
        found = [self.path] if self.path.is_file() else list_checkpoints(self.path)
        checkpoint = load_checkpoint(found[-1]) if found else {}
        if "config" not in checkpoint.get("about", ()):
            raise MbrlError(f"{self.path} is not a run: it has no checkpoint from mbrl.train.")
        self.checkpoint = found[-1]
        self.inputs: dict[str, str] = checkpoint["inputs"]
        self.config: Config = checkpoint["about"]["config"]
        self.shapes = Shapes(**checkpoint["about"]["shapes"])
        self.device = resolve_device(device)
        self._stages = checkpoint["stages"]
        # Another kind of device may only emulate the precision that the run asked for.
        is_alike = self.config["device"].startswith(self.device.type)
        self._precision = precision or (self.config["precision"] if is_alike else "auto")
        self.parts = checkpoint["parts"]

    def __repr__(self) -> str:
        return (
            f"SavedRun({self.config['experiment']}, seed {self.config['seed']}, {self.checkpoint})"
        )

    @property
    def folder(self) -> Path:
        """The run's, or wherever a lone checkpoint lies."""
        home = self.checkpoint.absolute().parent
        return home.parent if home.name == "checkpoints" else home

    @property
    def step(self) -> int:
        return sum(stage["updates"] for stage in self._stages)

    @property
    def has_policy(self) -> bool:
        return any(stage["updates"] for stage in self._stages if stage["name"] == "agent")

    @property
    def is_finished(self) -> bool:
        return all(stage["updates"] == stage["planned"] for stage in self._stages)

    def world_model(self) -> WorldModel:
        return cast(WorldModel, self._load("world_model", shapes=self.shapes))

    def agent(self) -> Any:
        return self._filter_and_agent()[1]

    def policy(self, *, deterministic: bool = False) -> Policy:
        """A `deterministic` one takes each latent's mode, and not a sample."""
        filter, agent = self._filter_and_agent()
        if deterministic and isinstance(model := model_or_whole(filter), WorldModel):
            model.samples_latents = False
        return Policy(filter, agent.act, self.shapes, self.device)

    def _filter_and_agent(self) -> tuple[Filter, Any]:
        if not self.has_policy:
            raise MbrlError(f"The run in {self.path} has not trained an agent yet.")
        model = self.world_model() if self.config["world_model"] else None
        sizes = {
            "state_size": model.state_size if model else self.shapes.vector_size,
            "action_size": self.shapes.action_size,
        }
        agent = self._load("agent", shapes=self.shapes, **sizes)
        if isinstance(agent, StackAgent):
            return agent.encoder, agent
        return filter_for(agent, model) if model else VectorFilter(self.shapes, self.device), agent

    def check_model_is_trained(self) -> None:
        if not self.config["world_model"]:
            raise MbrlError(f"The run in {self.path} has no world model.")
        is_fitted = any(s["updates"] for s in self._stages if s["name"] in ("world_model", "agent"))
        reused = self.config["init_from"]
        if not (is_fitted or isinstance(reused, str) or "world_model" in (reused or ())):
            raise MbrlError(f"The run in {self.path} has not trained its world model yet.")
        for stage in self._stages:
            if stage["name"] == "world_model" and stage["updates"] < stage["planned"]:
                raise MbrlError(
                    f"The world model in {self.path} has had only {stage['updates']} of its "
                    f"{stage['planned']} updates. Finish that run first."
                )

    def _load(self, name: str, **available: object) -> nn.Module:
        if not self.config[name]:
            raise MbrlError(f"The run in {self.path} has no {name}.")
        recipe = Recipe.named(name, self.config[name])
        # A checkpoint may come from anyone, so it does not get to call any function it names.
        if not (isinstance(recipe.target, type) and issubclass(recipe.target, nn.Module)):
            raise MbrlError(f"{self.path}: {name}._target_ is not a PyTorch module.")
        precision = resolve_precision(self._precision, self.device)
        with seeded(0, self.device):
            part = recipe(precision=precision, **available).to(self.device)
        part.load_state_dict(self.parts[name])
        return part
