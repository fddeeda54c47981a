"""From each format's way of numbering rows to the one row convention."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from mbrl.data.files.container import row_bytes
from mbrl.data.findings import Findings
from mbrl.data.formats import Format
from mbrl.data.observations import Choice
from mbrl.data.options import Convention, Options
from mbrl.data.tables import Table, first_bad_row
from mbrl.errors import MbrlError

FLAGS = ("is_first", "is_last", "is_terminal", "done", "discount", "step_type")
FIRST_STEP, LAST_STEP = 0, 2  # dm_env's step types.
COMPARED_BYTES = 2**24


class Plan(NamedTuple):
    """For each row of the dataset, the rows of the table that it is made from."""

    observation: np.ndarray
    is_next: np.ndarray
    """Where `observation` counts in the table's next observations."""
    step: np.ndarray
    """Of the action and reward. Nothing led to a first row, and its `step` is only near."""
    is_first: np.ndarray
    is_terminal: np.ndarray

    def keep(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))


class Aligner:
    def __init__(
        self,
        table: Table,
        format: Format,
        observations: Mapping[str, Choice],
        options: Options,
        findings: Findings,
    ) -> None:
        self.table, self.format, self.options, self.findings = table, format, options, findings
        self.observations = list(observations.values())
        self.has_next = all(choice.next_key for choice in self.observations)
        self.action, self.reward = table.require("action"), table.require("reward")
        self.flag_keys = {role: key for role in FLAGS if (key := table.key(role))}
        self.step_keys = [self.action, self.reward, *self.flag_keys.values()]
        self.seen_keys = [choice.key for choice in self.observations]
        self.next_keys = [c.next_key for c in self.observations if c.next_key and self.has_next]
        keys = [*self.seen_keys, *self.next_keys, *self.step_keys]
        self.lengths = {key: table.length(key) for key in keys}
        self.convention = self._convention()
        self.inner_terminals = 0

    def plan(self) -> Plan:
        plan = self._led_to() if self.convention == "led_to" else self._taken_at()
        # A lone first row has no transition.
        plan = plan.keep(~(plan.is_first & np.roll(plan.is_first, -1)))
        if not len(plan.step):
            raise MbrlError(f"{self.table.name} has too few rows, and so no transition.")
        return plan

    def _convention(self) -> Convention:
        if self.options.convention:
            return self.options.convention
        if self.format.convention == "taken_at" or self.has_next:
            return "taken_at"
        rows = self.lengths[self.seen_keys[0]]
        is_blank = self.table.starts_blank()
        if rows > self.lengths[self.action] == self.lengths[self.reward]:
            # Led-to rows that lost their last action have these lengths too.
            if is_blank and self.format.convention:
                raise self._ragged("If actions stand beside the frame that they were taken at, "
                                   "set data.convention=taken_at.")  # fmt: skip
            return "taken_at"
        if self.format.convention or is_blank:
            return "led_to"
        raise MbrlError(
            f"{self.table.name} does not show whether a row's {self.action!r} led to its "
            "observation or was taken at it. Set data.convention=led_to or taken_at."
        )

    def _led_to(self) -> Plan:
        rows = min(self.lengths.values())
        if max(self.lengths.values()) > rows + 1:
            raise self._ragged()
        if max(self.lengths.values()) > rows:
            # An array that is one short may lack its first row, and not its last.
            if self.lengths[self.reward] != self.lengths[self.action] or (
                self.lengths[self.action] < max(self.lengths[key] for key in self.seen_keys)
            ):
                raise self._ragged()
            self.findings.warn(
                "ragged", f"{self.table.name}: keeping {rows} rows ({self._listing()})."
            )
        is_last, is_terminal = self._ends(rows, first_row_is_a_step=False)
        is_first = np.roll(is_last, 1)
        index = np.arange(rows)
        return Plan(index, np.zeros(rows, bool), index, is_first, is_terminal)

    def _taken_at(self) -> Plan:
        steps, rows = self.lengths[self.action], self.lengths[self.seen_keys[0]]
        if any(self.lengths[key] != steps for key in [*self.step_keys, *self.next_keys]):
            raise self._ragged()
        is_last, is_terminal = self._ends(steps, first_row_is_a_step=True)
        starts = np.flatnonzero(np.roll(is_last, 1))
        step = np.insert(np.arange(steps), starts, starts)
        is_first = np.insert(np.zeros(steps, bool), starts, True)
        is_last, is_terminal = is_last[step] & ~is_first, is_terminal[step] & ~is_first
        no_row = np.zeros(len(step), bool)
        if {self.lengths[key] for key in self.seen_keys} == {len(step)}:
            return Plan(np.arange(len(step)), no_row, step, is_first, is_terminal)
        if any(self.lengths[key] != steps for key in self.seen_keys):
            raise self._ragged()
        arrival = step + ~(is_first | is_last)
        plan = Plan(arrival, is_last if self.has_next else no_row, step, is_first, is_terminal)
        # With no observation after it, a last step is usable only if nothing is bootstrapped from
        # it. The observation before it then stands in.
        return plan if self.has_next or not rows else plan.keep(~is_last | is_terminal)

    def _ends(self, rows: int, *, first_row_is_a_step: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are the last of an episode, and which of those are terminal."""
        flags = {role: self._flag(key, rows) for role, key in self.flag_keys.items()}
        none = np.zeros(rows, bool)
        kind = flags.get("step_type", np.ones(rows))
        is_first = (flags.get("is_first", none) != 0) | (kind == FIRST_STEP)
        is_last = np.roll(is_first, -1) | (flags.get("is_last", none) != 0) | (kind == LAST_STEP)
        is_last[-1:] = True
        if "is_terminal" in flags:
            is_terminal = flags["is_terminal"] != 0
        elif "discount" in flags:
            is_terminal = flags["discount"] == 0
        else:
            is_terminal = (flags.get("done", none) != 0) & (flags.get("is_last", none) == 0)
        if "done" in flags and not self.format.inner_terminals_are_ignored:
            is_last |= flags["done"] != 0
        is_plain = self.format.convention != "taken_at" and first_row_is_a_step
        if self.format.terminals_end_episodes or is_plain:
            is_last |= is_terminal
        if self.has_next and not self.table.prefix:
            is_last[:-1] |= self._jumps(rows)
        if limit := self.options.time_limit:
            index = np.arange(rows)
            place = index - np.maximum.accumulate(np.where(np.roll(is_last, 1), index, 0))
            period = limit + (not first_row_is_a_step)
            at_limit = place % period == period - 1
            is_last, is_terminal = is_last | at_limit, is_terminal & ~at_limit
        if not first_row_is_a_step:
            is_terminal &= ~np.roll(is_last, 1)
        self._judge_inner_terminals(np.flatnonzero(is_terminal & ~is_last))
        return is_last, is_terminal & is_last

    def _flag(self, key: str, rows: int) -> np.ndarray:
        values = self.table.read_scalars(key)[:rows]
        if (row := first_bad_row(values[1:])) is not None:
            raise MbrlError(f"{self.table.name}: {key!r} is not finite in row {row + 1}.")
        return np.nan_to_num(values)

    def _judge_inner_terminals(self, rows: np.ndarray) -> None:
        if self.format.inner_terminals_are_ignored:
            self.inner_terminals = len(rows)
        elif len(rows):
            self.findings.refuse(
                "inner_terminal",
                f"{self.table.name}: row {rows[0]} is terminal, but its episode goes on. If "
                "another begins there, name the flag as data.keys.is_last too.",
            )

    def _jumps(self, rows: int) -> np.ndarray:
        """Where a row's next observation is not the next row's observation."""
        pairs = zip(self.seen_keys, self.next_keys, strict=True)
        columns = [(self.table.column(seen), self.table.column(after)) for seen, after in pairs]
        jumps = np.zeros(max(rows - 1, 0), bool)
        for seen, after in columns:
            if seen.shape != after.shape:
                raise self._ragged(f"Next observations are {after.shape}, not {seen.shape}.")
            # The two may be stored at different precisions.
            floats = [each.dtype for each in (seen, after) if each.dtype.kind == "f"]
            slack = max((4 * max(float(np.finfo(each).eps), 1e-7) for each in floats), default=0)
            same = (
                partial(np.isclose, rtol=slack, atol=slack, equal_nan=True) if slack else np.equal
            )
            size = max(COMPARED_BYTES // max(row_bytes(seen), 1), 1)
            for start in range(0, rows - 1, size):
                stop = min(start + size, rows - 1)
                equal = same(seen[start + 1 : stop + 1], after[start:stop])
                jumps[start:stop] |= ~equal.reshape(stop - start, -1).all(1)
        return jumps

    def _listing(self) -> str:
        return ", ".join(f"{key} {length}" for key, length in self.lengths.items())

    def _ragged(self, advice: str = "") -> MbrlError:
        message = f"{self.table.name}: the arrays differ in length ({self._listing()}). {advice}"
        return MbrlError(message.strip())
