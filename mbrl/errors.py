"""Failures that the user can act on. Commands print them without a traceback."""

from collections.abc import Mapping
from difflib import get_close_matches

MOST_NAMES_LISTED = 30


class MbrlError(Exception):
    """The message names the file or key, and the cause."""


class NonFiniteError(MbrlError):
    """Training produced NaN or infinity."""


class SimulatorError(MbrlError):
    """An environment raised an error, gave a value that is not finite, died or hung."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was written."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def choose[Option](what: str, name: str, options: Mapping[str, Option]) -> Option:
    """`options[name]`, or an error that lists the nearest names and, if they are few, all."""
    if name in options:
        return options[name]
    are_few = len(options) <= MOST_NAMES_LISTED
    nearest = get_close_matches(str(name), options, n=3, cutoff=0.6 if are_few else 0)
    hint = f" The nearest of {len(options)}: {', '.join(nearest)}." if nearest else ""
    listing = f" Choose from: {', '.join(options)}." if are_few else ""
    raise MbrlError(f"Unknown {what} {name!r}.{hint}{listing}")
