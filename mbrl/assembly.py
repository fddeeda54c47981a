"""Building a run's parts and stages from its config."""

from contextlib import closing
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mbrl.config import Config, explain
from mbrl.data.episodes import Episodes
from mbrl.envs.spaces import EnvFactory, check_match, shapes_of
from mbrl.errors import MbrlError
from mbrl.recipes import Recipe
from mbrl.runtime.device import resolve_device, resolve_precision
from mbrl.runtime.randomness import derive_seed, seeded
from mbrl.training.evaluation import Evaluation
from mbrl.training.reporting import Logging
from mbrl.types import IMAGE, Count, Shapes
from mbrl.world_models.base import WorldModel


class Assembly:
    """Making one checks the whole config. Each part is built only when asked for."""

    def __init__(self, config: Config) -> None:
        self.seed = config["seed"]
        self.device = resolve_device(config["device"])
        self.precision = resolve_precision(config["precision"], self.device)
        schedule = dict(config["schedule"])
        try:
            self.checkpoint_every = TypeAdapter(Count).validate_python(
                schedule.pop("checkpoint_every", None)
            )
        except ValidationError as error:
            raise MbrlError(explain(error, "schedule.checkpoint_every")) from None
        self.method = Recipe.named("method", config["method"], schedule=schedule)
        self.logging = Recipe(Logging, {"logging": config["logging"]})()
        self._evaluation = Recipe(Evaluation, {"evaluation": config["evaluation"]})
        self._recipes = {
            section: Recipe.named(section, config[section])
            for section in ("data", "env", "world_model", "agent")
            if config[section]
        }
        for section in ("data", "world_model"):
            if section in self._recipes and section not in self.method.parameters:
                raise MbrlError(f"{self.method.target.__name__} does not use {section}.")

    def data(self) -> Episodes | None:
        return self._recipes["data"]() if "data" in self._recipes else None

    def env_factory(self, data: Episodes | None) -> EnvFactory | None:
        """Unless the config fixes a size, the environment renders at the dataset's."""
        if (recipe := self._recipes.get("env")) is None:
            return None
        if data is None or recipe.settings.get("image_size"):
            return recipe
        return partial(recipe, image_size=data.shapes.observation[IMAGE][0])

    def shapes(self, data: Episodes | None, make_env: EnvFactory | None) -> Shapes:
        """The data's, which an environment must match, or else the environment's."""
        if make_env is None:
            if data is None:
                raise MbrlError("This experiment has no data, so it cannot run with env=none.")
            return data.shapes
        with closing(make_env()) as env:
            shapes = shapes_of(env)
        if data is None:
            return shapes
        check_match(data.shapes, shapes)
        return data.shapes

    def world_model(self, shapes: Shapes) -> WorldModel | None:
        return self._part("world_model", shapes=shapes) if "world_model" in self._recipes else None

    def agent(self, shapes: Shapes, model: WorldModel | None) -> Any:
        state_size = model.state_size if model else shapes.vector_size
        return self._part(
            "agent", shapes=shapes, state_size=state_size, action_size=shapes.action_size
        )

    def evaluation(self, make_env: EnvFactory | None) -> Evaluation | None:
        return self._evaluation(make_env=make_env) if make_env else None

    def _part(self, name: str, **available: Any) -> Any:
        # A stream per part, so that one part's size does not change another's first weights.
        with seeded(derive_seed(self.seed, name), self.device):
            return self._recipes[name](precision=self.precision, **available).to(self.device)
