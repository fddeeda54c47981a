"""What a run can say of itself from its logs, once it has trained."""

from typing import Any

import torch

from mbrl.agents.filters import model_or_whole
from mbrl.agents.policy import Policy
from mbrl.data.episodes import Episodes
from mbrl.estimating.judge import Judge
from mbrl.estimating.model_errors import HELD_OUT, TRAINING, model_errors
from mbrl.runtime.progress import say
from mbrl.types import ARRIVAL
from mbrl.world_models.base import WorldModel


def conclusions(
    policy: Policy,
    data: Episodes,
    held_out: Episodes | None,
    *,
    has_simulator: bool,
    updates: int,
    precision: torch.dtype,
) -> dict[str, Any]:
    """Estimates stand in for a score. A model's errors come with them, or with held-out logs."""
    # A meta-learner's logs betray their task, so that any policy would seem to know it.
    if not updates or ARRIVAL in data.observation:
        return {}
    found: dict[str, Any] = {}
    view = model_or_whole(policy.filter)
    if isinstance(view, WorldModel) and (held_out or not has_simulator):
        name = HELD_OUT if held_out else TRAINING
        found["world_model_errors"] = model_errors(view, held_out or data, name)
    if not has_simulator:
        say("There is no simulator, so the policy is judged from the logs.")
        judge = Judge(view, data, policy.device, updates=updates, precision=precision)
        (found["estimates"],) = judge.estimates(judge.actions_of([policy.actor], policy.filter))
    return found
