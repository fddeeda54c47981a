"""A table as CSV, Markdown or LaTeX. In each, text stays text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mbrl.analysis.statistics import Interval

Cell = str | int | float | Interval | None

FORMULA_STARTS = ("=", "+", "-", "@")
LATEX = {x: f"\\{x}" for x in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, LaTeX would read these as its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str) for row in self.rows)

    def as_text(self) -> list[list[str]]:
        """With the heading first. A column has as many decimals as its largest number needs."""
        formats = [_format_of([row[at] for row in self.rows]) for at in range(len(self.columns))]
        rows = [list(map(_text, row, formats, strict=True)) for row in self.rows]
        return [list(self.columns), *rows]

    def as_csv(self) -> str:
        """Unrounded, with an interval's bounds in columns of their own."""
        columns = range(len(self.columns))
        spans = [any(isinstance(row[at], Interval) for row in self.rows) for at in columns]

        def spread(row: Sequence[Cell], is_heading: bool = False) -> Iterator[object]:
            for cell, has_bounds in zip(row, spans, strict=True):
                if not has_bounds:
                    yield cell
                elif is_heading:
                    yield from (cell, f"{cell} low", f"{cell} high")
                else:
                    yield from cell if isinstance(cell, Interval) else (cell, None, None)

        rows = [spread(self.columns, is_heading=True), *map(spread, self.rows)]
        csv.writer(file := io.StringIO()).writerows(map(_not_a_formula, row) for row in rows)
        return file.getvalue()

    def as_markdown(self) -> str:
        numeric = list(map(self.is_numeric, range(len(self.columns))))
        heading, *rows = self.as_text()
        lines = [
            map(_markdown, heading),
            ("---:" if each else "---" for each in numeric),
            *([x if n else _markdown(x) for x, n in zip(r, numeric, strict=True)] for r in rows),
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def as_latex(self) -> str:
        """For the booktabs package."""
        sides = "".join("lr"[self.is_numeric(at)] for at in range(len(self.columns)))
        escapes = str.maketrans(LATEX)
        heading, *rows = (
            " & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in self.as_text()
        )
        lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", heading, r"\midrule", *rows]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def __str__(self) -> str:
        rows = self.as_text()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        specs = [f"{'<>'[self.is_numeric(at)]}{width}" for at, width in enumerate(widths)]
        return "\n".join("  ".join(map(format, row, specs, strict=True)).rstrip() for row in rows)


def _format_of(column: Sequence[Cell]) -> str:
    numbers = [x.value if isinstance(x, Interval) else x for x in column]
    largest = max((abs(x) for x in numbers if isinstance(x, float)), default=0)
    return ".3g" if largest < 0.1 else ".2f" if largest < 10 else ".1f"


def _text(cell: Cell, spec: str) -> str:
    if isinstance(cell, float | Interval):
        return format(cell, spec)
    return "" if cell is None else " ".join(str(cell).split())


def _not_a_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _markdown(text: str) -> str:
    # An underscore between letters is not emphasis, and most names have one.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
