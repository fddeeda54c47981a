"""From logged actions to one-hot vectors, or to values in [-1, 1]."""

from collections.abc import Sequence

import numpy as np

from mbrl.data.files.container import LARGEST_TABLE_BYTES
from mbrl.data.findings import Findings
from mbrl.data.logs import Log
from mbrl.data.options import Options
from mbrl.errors import MbrlError
from mbrl.types import ActionSpace

MOST_CHOICES = 4096
STRAY_SHARE = 0.01
TOLERANCE = 1e-3  # One step of float16 above 1.


def convert_actions(
    logs: Sequence[Log], options: Options, env: ActionSpace | None, findings: Findings
) -> tuple[np.ndarray, ActionSpace]:
    """The actions of all logs, zero in first rows, and what they stand for."""
    taken = [log.action[~log.plan.is_first] for log in logs]
    declared = _declared(logs)
    if _is_discrete(logs, taken, options, declared or env):
        space, parts = _one_hot(logs, taken, declared or env)
    else:
        space, parts = _normalised(logs, taken, options, declared, env, findings)
    is_first = np.concatenate([log.plan.is_first for log in logs])
    action = np.zeros((len(is_first), space.size), np.float32)
    action[~is_first] = np.concatenate(parts)
    return action, space


def _declared(logs: Sequence[Log]) -> ActionSpace | None:
    spaces = {log.format.actions: log for log in logs if log.format.actions}
    if len(spaces) > 1:
        (first, one), (second, other), *_ = spaces.items()
        raise MbrlError(f"{other.name} declares {second}, but {one.name} declares {first}.")
    return next(iter(spaces), None)


def _is_discrete(
    logs: Sequence[Log], taken: Sequence[np.ndarray], options: Options, space: ActionSpace | None
) -> bool:
    for stated in (options.discrete, logs[0].format.discrete):
        if stated is not None:
            return stated
    if not all(_is_one_hot(part) or _is_index(part) for part in taken):
        for log in logs:
            if log.action.dtype.kind != "f" and (space is None or space.discrete):
                raise MbrlError(
                    f"{log.name}: 'action' holds integers that are neither one choice a row nor "
                    "one-hot. If they are continuous, set data.discrete=false."
                )
        return False
    if space is not None:
        return space.discrete
    # Floats that never change say nothing.
    return logs[0].action.dtype.kind != "f" or any((part != taken[0][0]).any() for part in taken)


def _is_one_hot(part: np.ndarray) -> bool:
    return part.shape[1] > 1 and bool(np.isin(part, (0, 1)).all() and (part.sum(1) == 1).all())


def _is_index(part: np.ndarray) -> bool:
    return part.shape[1] == 1 and bool((part >= 0).all() and (part % 1 == 0).all())


def _one_hot(
    logs: Sequence[Log], taken: Sequence[np.ndarray], space: ActionSpace | None
) -> tuple[ActionSpace, list[np.ndarray]]:
    most = space.size if space and space.discrete else MOST_CHOICES
    indices, size = [], most if space and space.discrete else 1
    for log, part in zip(logs, taken, strict=True):
        if not (_is_one_hot(part) or _is_index(part)):
            raise MbrlError(f"{log.name}: 'action' is neither whole numbers from 0 nor one-hot.")
        index = part.argmax(1) if part.shape[1] > 1 else part[:, 0]
        size = max(size, part.shape[1], int(index.max()) + 1)
        if size > most:
            raise MbrlError(
                f"{log.name}: 'action' has {size:,} choices, past the {most:,} allowed."
            )
        indices.append(index.astype(np.intp))
    if 4 * size * sum(map(len, indices)) > LARGEST_TABLE_BYTES:
        raise MbrlError(f"{logs[0].name}: as one-hot vectors, 'action' is past the limit of 4 GiB.")
    choices = np.eye(size, dtype=np.float32)
    return ActionSpace(size, discrete=True), [choices[index] for index in indices]


def _normalised(
    logs: Sequence[Log],
    taken: Sequence[np.ndarray],
    options: Options,
    declared: ActionSpace | None,
    env: ActionSpace | None,
    findings: Findings,
) -> tuple[ActionSpace, list[np.ndarray]]:
    size = taken[0].shape[1]
    for log, part in zip(logs, taken, strict=True):
        if part.shape[1] != size or not size:
            raise MbrlError(
                f"{log.name}: rows of 'action' have {part.shape[1]} values, "
                f"but {size} in {logs[0].name}."
            )
    # Dreamer's and robomimic's actions are normalised, unless they show otherwise.
    unsure = [part for log, part in zip(logs, taken, strict=True) if log.format.units == "either"]
    units = ["own"]
    if not options.action_bounds:
        units += ["normalised", "either"] if _nearly_fit(unsure) else ["normalised"]
    is_normalised = [log.format.units in units for log in logs]
    # An environment of another size or kind is refused later, by a message that names both.
    spaces = [_stated(options, size), declared, env]
    space = next(
        (each for each in spaces if each and (each.size, each.discrete) == (size, 0)), None
    )
    if space is None:
        raw = [part for part, done in zip(taken, is_normalised, strict=True) if not done]
        space = _own_bounds(logs, raw, size, findings)
    parts = []
    for log, part, done in zip(logs, taken, is_normalised, strict=True):
        unit = part if done else space.normalise(part)
        if not _fits(unit):
            findings.warn(
                "action_range",
                f"{log.name}: {(np.abs(unit) > 1 + TOLERANCE).mean():.1%} of 'action' is out of "
                f"range (it runs from {part.min():.3g} to {part.max():.3g}), and is clipped to "
                f"{ActionSpace(size) if done else space}, as an environment would do.",
            )
        parts.append(unit.clip(-1, 1))
    return space, parts


def _fits(part: np.ndarray) -> bool:
    return bool(np.abs(part).max() <= 1 + TOLERANCE)


def _nearly_fit(parts: Sequence[np.ndarray]) -> bool:
    """A few values beyond [-1, 1] are noise or slips, and must not rescale all the others."""
    beyond = sum((np.abs(part) > 1 + TOLERANCE).sum() for part in parts)
    return bool(beyond <= STRAY_SHARE * sum(part.size for part in parts))


def _stated(options: Options, size: int) -> ActionSpace | None:
    if options.action_bounds is None:
        return None
    if any(np.size(bound) not in (1, size) for bound in options.action_bounds):
        raise MbrlError(f"data.action_bounds must give 1 or {size} values for each bound.")
    low, high = (np.broadcast_to(bound, size) for bound in options.action_bounds)
    if not (low < high).all():
        raise MbrlError("data.action_bounds is [low, high], and each low must be below its high.")
    return ActionSpace.between(low, high)


def _own_bounds(
    logs: Sequence[Log], raw: Sequence[np.ndarray], size: int, findings: Findings
) -> ActionSpace:
    if _nearly_fit(raw):
        return ActionSpace(size)
    values = np.concatenate(raw)
    space = ActionSpace.between(values.min(0), values.max(0))
    widest = max(logs, key=lambda log: np.abs(log.action).max())
    findings.warn(
        "action_range",
        f"{widest.name}: 'action' is out of the range [-1, 1]. With no environment to give bounds, "
        f"the data's own are used: {space}. A policy acts in the same units. If the true bounds "
        "differ, give them as data.action_bounds=[LOW,HIGH].",
    )
    return space
