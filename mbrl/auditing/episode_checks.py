"""Faults that show in the episodes alone."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mbrl.auditing.lags import LagScores
from mbrl.data.episodes import Episodes, RowView
from mbrl.data.findings import Finding
from mbrl.types import IMAGE

COMPARED_ROWS = 512
SHORTEST_FREEZE = 3
LIVELY_ACTIONS = 0.1  # Mean change from row to row. Under steady ones, a scene may well be still.
ROUND_LIMIT = 50
SEARCHED_ROWS, SHORTEST_PERIOD = 50_000, 10


def duplicates(data: Episodes) -> Iterator[Finding]:
    def same_observations(one: int, other: int) -> bool:
        rows = data.rows_of(one), data.rows_of(other)
        return all(np.array_equal(x[rows[0]], x[rows[1]]) for x in data.observation.values())

    firsts: dict[int, int] = {}
    for episode in range(len(data)):
        rows = data.rows_of(episode)
        steps = data.action[rows].tobytes(), data.reward[rows].tobytes()
        ends = [x[rows.stop - 1].tobytes() for x in data.observation.values()]
        first = firsts.setdefault(hash((*steps, *ends)), episode)
        if first != episode and data.lengths[episode] > 2 and same_observations(first, episode):
            yield Finding(
                "duplicate", f"{_title(data, episode)} is a duplicate of {data.describe(first)}."
            )


def time_limits(data: Episodes) -> Iterator[Finding]:
    steps, is_terminal = data.lengths - 1, data.is_terminal[data.is_last]
    at_limit = steps == (limit := steps.max())
    is_shared = at_limit.sum() >= min(3, max(len(data), 2))
    suspects = np.flatnonzero(is_terminal & at_limit)
    if limit == 1 or not (is_shared or limit % ROUND_LIMIT == 0) or not len(suspects):
        return
    # Where a task can end at any step, it may also end at the last.
    if 2 * len(suspects) > at_limit.sum() or len(suspects) == is_terminal.sum():
        yield Finding(
            "time_limit",
            f"{len(suspects):,} terminals fall at step {limit}, the longest that any episode "
            f"lasts, so they look like time limits (first: {data.describe(int(suspects[0]))}). "
            f"No value is bootstrapped past a terminal. If they are, set data.time_limit={limit}.",
        )


def fragments(data: Episodes) -> Iterator[Finding]:
    if len(data) >= 20 and 2 * (data.lengths == 2).sum() > data.transitions:
        yield Finding(
            "fragments",
            "Most transitions do not follow on from the one before. If they were shuffled, a world "
            "model has no sequences to learn from.",
        )


def unmarked_ends(data: Episodes) -> Iterator[Finding]:
    """Jumps at a fixed period in the longest episode: resets that no flag marks."""
    rows = data.rows_of(episode := int(data.lengths.argmax()))
    rows = slice(rows.start, min(rows.stop, rows.start + SEARCHED_ROWS))
    vectors = [data.observation[key][rows] for key in data.shapes.vector_keys]
    if not vectors:
        return
    moves = np.abs(np.diff(np.nan_to_num(np.hstack(vectors), posinf=0, neginf=0), axis=0))
    usual = np.quantile(moves, 0.8, axis=0)
    jumps = np.flatnonzero((moves > 5 * usual)[:, usual > 0].any(1)) + 1
    period = int(np.bincount(np.diff(jumps)).argmax()) if len(jumps) > 3 else 0
    if period >= SHORTEST_PERIOD and np.isin(range(period, len(moves), period), jumps).mean() > 0.7:
        yield Finding(
            "unmarked_ends",
            f"{_title(data, episode)}: the state jumps every {period} rows, as if episodes were "
            "joined. Name their ends with data.keys.is_last, or set data.time_limit.",
        )


def frozen_frames(data: Episodes, episodes: Sequence[int]) -> Iterator[Finding]:
    """Runs of one observation under changing actions, longer than chance would give."""
    has_frames = IMAGE in data.observation
    columns = [data.observation[IMAGE]] if has_frames else list(data.observation.values())
    repeats = {
        episode: np.logical_and.reduce([_repeats(x, data.rows_of(episode)) for x in columns])
        for episode in episodes
    }
    share = np.concatenate(list(repeats.values())).mean()
    if 0.6 < share < 1 and np.abs(np.diff(data.action[:100_000], axis=0)).mean() > LIVELY_ACTIONS:
        yield Finding(
            "frozen",
            f"The observation is frozen in {share:.0%} of steps, though the actions change. It may "
            "have been logged at a lower rate than they were.",
        )
        return
    # Walls, or frames too coarse to show slow motion, make short runs common in some tasks.
    runs = {episode: _runs(repeat) for episode, repeat in repeats.items()}
    lengths = np.sort([stop - start for each in runs.values() for start, stop in each])
    shortest = float(SHORTEST_FREEZE)
    if len(lengths) > 2 * len(episodes) + 5:
        typical = lengths[: -max(len(lengths) // 20, 1)].mean()
        shortest = max(shortest, 2 * typical * math.log(1000 * len(lengths)))
    for episode, each in runs.items():
        action = data.action[data.rows_of(episode)][1:]
        for start, stop in each:
            is_whole = stop - start == len(action) >= SHORTEST_FREEZE
            if not (is_whole or stop - start >= shortest):
                continue
            if np.abs(np.diff(action[start:stop], axis=0)).mean() > LIVELY_ACTIONS:
                yield Finding(
                    "frozen",
                    f"{_title(data, episode)}: the {'frames' if has_frames else 'observations'} "
                    f"are frozen from row {start} to row {stop}, though the actions change.",
                )
                break


def shifted_actions(data: Episodes, lags: LagScores | None) -> Iterator[Finding]:
    best = lags.best if lags else None
    if lags and best:
        evidence = (
            f"each change in the {lags.source} is best explained by the "
            f"{'next' if best > 0 else 'previous'} row's action (score {lags.scores[best]:.2f}, "
            f"against {lags.scores[0]:.2f} for its own)"
        )
        doubt = ", unless the system takes a step to respond" if best < 0 else ""
        yield _shift(-best, evidence + doubt)
    elif best is None and not data.discrete and (data.lengths > 3).all():
        # Moving a column by a row leaves the blank that stood in the first row at one end.
        is_blank = np.count_nonzero(data.action, axis=1) == 0
        if is_blank[~data.is_first].sum() == len(data):
            if is_blank[data.is_last].all():
                yield _shift(1, "the last action of each episode, and no other, is zero")
            elif is_blank[data.starts + 1].all():
                yield _shift(-1, "the first action of each episode, and no other, is zero")


def _shift(remedy: int, evidence: str) -> Finding:
    return Finding(
        "shifted_actions",
        f"Actions seem shifted by a row: {evidence}. data.action_shift={remedy} moves them back.",
    )


def _repeats(column: np.ndarray | RowView, rows: slice) -> np.ndarray:
    """Whether each row but the first equals the one before."""
    parts = []
    for start in range(rows.start, rows.stop - 1, COMPARED_ROWS):
        block = column[start : min(start + COMPARED_ROWS + 1, rows.stop)]
        block = block.reshape(len(block), -1)
        # Nearly all frames differ in a sparse sample of their values, which is quicker to compare.
        sample = block[:, :: max(block.shape[1] // 199, 1)]
        same = np.zeros(len(block) - 1, bool)
        for row in np.flatnonzero((sample[1:] == sample[:-1]).all(1)):
            same[row] = np.array_equal(block[row], block[row + 1])
        parts.append(same)
    return np.concatenate(parts)


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _title(data: Episodes, episode: int) -> str:
    return "E" + data.describe(episode)[1:]
