"""One update of a world model and, from the same batch, of the agent inside it."""

from collections.abc import Callable

from torch import Tensor

from mbrl.errors import MbrlError
from mbrl.replay.encoded import Starts
from mbrl.types import Metrics, Windows
from mbrl.world_models.rssm_model import Inference, RSSMModel

type Terms = dict[str, Tensor]
type Coupling = Callable[[Terms, Inference], Terms]
"""Gives loss terms to add to the model's own, or to put in their place."""


def update_model(
    model: RSSMModel, windows: Windows, coupling: Coupling | None = None
) -> tuple[Inference, Metrics]:
    """As `model.update`, but the states are kept, so that the agent need not filter again."""
    model.track(windows)
    inference = model.infer(windows)
    terms = model.loss_terms(windows, inference)
    terms |= coupling(terms, inference) if coupling else {}
    metrics = {f"{name}_loss": term.detach() for name, term in terms.items()}
    return inference, metrics | model.minimize(model.weigh(terms))


def starts_of(windows: Windows, inference: Inference, count: int | None) -> Starts:
    """Every state of the first `count` windows, or of all."""
    columns = (inference.states.detach(), windows.is_terminal, windows.valid)
    return Starts(*(column[:, :count].flatten(0, 1) for column in columns))


def check_still_learns(model: RSSMModel, updates: int) -> None:
    """A reused model comes with its schedule, some or all of which is spent."""
    optimizer = model.optimizer
    if optimizer.decay_updates and optimizer.updates + updates > optimizer.decay_updates:
        raise MbrlError(
            f"The world model has had {int(optimizer.updates):,} updates and is to have "
            f"{updates:,} more, but its learning rate is zero after "
            f"decay_updates={optimizer.decay_updates}."
        )
