"""What is wrong with a dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from mbrl.errors import MbrlError

SHOWN_PER_KIND = 3


class Finding(NamedTuple):
    """A `fatal` one stops training."""

    kind: str
    message: str
    fatal: bool = False


class Findings(list[Finding]):
    """Loading stops at the first fatal finding. An audit is not `strict`, and lists them all."""

    def __init__(self, *, strict: bool = True) -> None:
        self.strict = strict

    def warn(self, kind: str, message: str) -> None:
        self.append(Finding(kind, message))

    def refuse(self, kind: str, message: str) -> None:
        if self.strict:
            raise MbrlError(message)
        self.append(Finding(kind, message, fatal=True))

    @contextmanager
    def catching(self, kind: str) -> Iterator[None]:
        """Unless strict, an error ends only this block."""
        try:
            yield
        except MbrlError as error:
            if self.strict:
                raise
            self.refuse(kind, str(error))


def abridge(findings: Sequence[Finding]) -> list[str]:
    """The first few messages of each kind, and a count of the others."""
    lines, counts = [], Counter[str]()
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= SHOWN_PER_KIND:
            lines.append(finding.message)
    for kind, count in counts.items():
        if count > SHOWN_PER_KIND:
            lines.append(f"{count - SHOWN_PER_KIND:,} more of the kind {kind!r}: see mbrl.audit.")
    return lines
