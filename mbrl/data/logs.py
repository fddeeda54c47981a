"""A log is one table in the row convention, with its observations still unread."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mbrl.data.alignment import Aligner, Plan
from mbrl.data.files.container import Container, row_bytes
from mbrl.data.files.sources import Source, open_source
from mbrl.data.findings import Findings
from mbrl.data.formats import DREAMER, PLAIN, Format, recognise
from mbrl.data.images import ImageLayout, value_range
from mbrl.data.observations import Choice, choose_observations
from mbrl.data.options import Options
from mbrl.data.tables import Table, first_bad_row
from mbrl.errors import MbrlError
from mbrl.types import IMAGE

FORMAT_VERSION = 1  # Of the files that mbrl itself writes.
PHYSICS = "physics"
BLOCK_BYTES = 2**23


@dataclass(frozen=True)
class Log:
    source: Source
    name: str
    prefix: str
    format: Format
    plan: Plan
    action: np.ndarray
    """In the file's own type and units."""
    reward: np.ndarray
    observations: dict[str, Choice]
    shapes: dict[str, tuple[int, ...]]
    images: ImageLayout | None

    def blocks(self, container: Container, name: str) -> Iterator[np.ndarray]:
        """One observation's rows, in order, as uint8 frames or float32 vectors."""
        choice = self.observations[name]
        label = f"{self.name}: {choice.key!r}"
        seen, after = (container.columns[self.prefix + (key or choice.key)] for key in choice)
        span = value_range(seen, label) if name == IMAGE else (0, 1)
        size = max(BLOCK_BYTES // row_bytes(seen), 1)
        for start in range(0, len(self.reward), size):
            rows, is_next = (column[start : start + size] for column in self.plan[:2])
            if not is_next.any() and (np.diff(rows) == 1).all():
                block = seen[rows[0] : rows[-1] + 1]
            else:
                block = np.empty((len(rows), *seen.shape[1:]), seen.dtype)
                for column, where in ((seen, ~is_next), (after, is_next)):
                    if (wanted := rows[where]).size:
                        block[where] = column[wanted[0] : wanted[-1] + 1][wanted - wanted[0]]
            if name == IMAGE and self.images:
                yield self.images.convert(block, span, label)
            else:
                yield _as_float32(block.reshape(len(block), -1))


class LogReader:
    """Reads all but the observations."""

    def __init__(self, options: Options, findings: Findings) -> None:
        self.options, self.findings = options, findings
        self._layouts: dict[object, ImageLayout] = {}

    def read(self, source: Source) -> list[Log]:
        logs, ignored = [], 0
        with open_source(source) as container:
            _check_version(container)
            format, tables = recognise(source, container, self.options)
            for table in tables:
                with self.findings.catching("unreadable"):
                    observations = choose_observations(table, self.options)
                    aligner = Aligner(table, format, observations, self.options, self.findings)
                    logs.append(self._log(source, aligner, observations))
                    ignored += aligner.inner_terminals
        if ignored:
            self.findings.warn(
                "inner_terminal",
                f"{container.name}: {ignored:,} rows are marked terminal inside an episode. "
                f"In the {format.name} format only an episode's last row counts, so they are not.",
            )
        return logs

    def _log(self, source: Source, aligner: Aligner, observations: dict[str, Choice]) -> Log:
        table, plan = aligner.table, aligner.plan()
        action, reward = table.read(aligner.action), table.read_scalars(aligner.reward)
        action_rows = self._shifted(plan)
        action = self._finite(table, aligner.action, action, action_rows, plan)
        reward = self._finite(table, aligner.reward, _as_float32(reward), plan.step, plan)
        if (physics := table.key(PHYSICS)) and table.holds_numbers(physics):
            lengths = table.length(physics), table.length(aligner.seen_keys[0])
            if lengths[0] == lengths[1] and not aligner.has_next:
                observations = {**observations, PHYSICS: Choice(physics, None)}
        shapes: dict[str, tuple[int, ...]] = {}
        for name, choice in observations.items():
            column = table.column(choice.key)
            shapes[name] = (row_bytes(column) // column.dtype.itemsize,)
            if not shapes[name][0]:
                raise MbrlError(f"{table.name}: the rows of {choice.key!r} are empty.")
        images = self._images(table, observations[IMAGE].key) if IMAGE in observations else None
        if images:
            shapes[IMAGE] = images.shape
        format = aligner.format
        if aligner.convention != format.convention:
            like = DREAMER if aligner.convention == "led_to" else PLAIN
            format = replace(format if table.prefix else like, convention=aligner.convention)
        place = (source, table.name, table.prefix)
        return Log(*place, format, plan, action, reward, observations, shapes, images)

    def _shifted(self, plan: Plan) -> np.ndarray:
        """Each action's row in the table. At an episode's edge, the nearest action is repeated."""
        if self.options.action_shift == 1:
            return np.where(plan.is_first, plan.step, np.roll(plan.step, 1))
        if self.options.action_shift == -1:
            return np.where(np.roll(plan.is_first, -1), plan.step, np.roll(plan.step, -1))
        return plan.step

    def _finite(
        self, table: Table, key: str, values: np.ndarray, rows: np.ndarray, plan: Plan
    ) -> np.ndarray:
        values = values[rows]
        # Nothing led to a first row, so recorders leave anything there.
        if (bad := first_bad_row(values[~plan.is_first])) is not None:
            row = rows[~plan.is_first][bad]
            self.findings.refuse("non_finite", f"{table.name}: {key!r} is not finite in row {row}.")
        return np.nan_to_num(values, posinf=0, neginf=0)

    def _images(self, table: Table, key: str) -> ImageLayout:
        column = table.column(key)
        if (kind := (column.shape[1:], column.dtype)) not in self._layouts:
            name = f"{table.name}: {key!r}"
            self._layouts[kind] = ImageLayout.of(column, name, self.options.image_size)
        return self._layouts[kind]


def of_one_shape(logs: Sequence[Log], options: Options, findings: Findings) -> list[Log]:
    """Those with the commonest shapes. Each of the others is a fault."""

    def shapes(log: Log) -> dict[str, tuple[int, ...]]:
        # Beside an image, "all" means the vectors that the logs have in common.
        is_open = options.proprio == "all" and IMAGE in log.shapes
        seen = {k: v for k, v in log.shapes.items() if k == IMAGE or not (is_open or k == PHYSICS)}
        # One column may hold the numbers of choices, beside other logs' one-hot rows.
        return seen | ({"action": log.action.shape[1:]} if log.action.shape[1] > 1 else {})

    counts = Counter(repr(shapes(log)) for log in logs)
    usual, kept = max(logs, key=lambda log: counts[repr(shapes(log))]), []
    for log in logs:
        ours, theirs = shapes(log), shapes(usual)
        names = [k for k in ours | theirs if k != "action" or k in ours.keys() & theirs.keys()]
        if name := next((k for k in names if ours.get(k) != theirs.get(k)), None):
            key = (log.observations.get(name) or usual.observations.get(name) or (name,))[0]
            findings.refuse(
                "unreadable",
                f"{log.name}: rows of {key!r} have shape {ours.get(name, 'missing')}, "
                f"but {theirs.get(name, 'missing')} in {usual.name}.",
            )
        else:
            kept.append(log)
    return kept


def _check_version(container: Container) -> None:
    column = container.columns.get("format_version")
    if column is not None and (column[:1] > FORMAT_VERSION).any():
        raise MbrlError(f"{container.name} is in a newer format than this version of mbrl reads.")


def _as_float32(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # What overflows is reported as not finite.
        return values.astype(np.float32)
