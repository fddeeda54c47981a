"""Settings that change as training goes on, as functions of a count that stays on the device."""

import math
import re
from collections.abc import Callable
from inspect import signature

import torch
from torch import Tensor

from mbrl.errors import MbrlError


def linear(count: Tensor, first: float, last: float, updates: float) -> Tensor:
    return first + (last - first) * (count / updates).clamp(max=1)


def warmup(count: Tensor, updates: float, last: float) -> Tensor:
    return linear(count, 0, last, updates)


def exponential(count: Tensor, first: float, last: float, half_life: float) -> Tensor:
    return last + (first - last) * 0.5 ** (count / half_life)


def horizon(count: Tensor, first: float, last: float, updates: float) -> Tensor:
    """The discount whose horizon, 1 / (1 - discount), changes linearly."""
    return 1 - 1 / linear(count, first, last, updates)


FORMS: dict[str, Callable[..., Tensor]] = {
    "linear": linear,
    "warmup": warmup,
    "exp": exponential,
    "horizon": horizon,
}


class Schedule:
    """A number, or text such as `linear(3e-3, 3e-4, 1e5)`. Its values must lie in [0, `most`]."""

    def __init__(self, key: str, setting: float | str, most: float = math.inf) -> None:
        try:
            self._value_at = _parse(str(setting))
            # Every form is monotonic, so its ends bound it.
            ends = torch.as_tensor(self(torch.tensor([0, math.inf])))
        except KeyError, TypeError, ValueError:
            forms = (
                f"{name}({', '.join(list(signature(form).parameters)[1:])})"
                for name, form in FORMS.items()
            )
            raise MbrlError(
                f"{key}={setting} is not valid: it should be a number, or {', or '.join(forms)}."
            ) from None
        if not (ends.isfinite() & (ends >= 0) & (ends <= most)).all():
            raise MbrlError(f"{key}={setting} is not valid: it should stay in [0, {most:g}].")
        self._ends = ends.flatten().tolist()

    def __call__(self, count: Tensor) -> Tensor | float:
        return self._value_at(count)

    def is_always(self, value: float) -> bool:
        return all(end == value for end in self._ends)


def _parse(text: str) -> Callable[[Tensor], Tensor | float]:
    if call := re.fullmatch(r"(\w+)\((.*)\)", text):
        form, numbers = FORMS[call[1]], [float(number) for number in call[2].split(",")]
        return lambda count: form(count, *numbers)
    constant = float(text)
    return lambda count: constant
