"""Which row's action best explains each change in the observation."""

import re
from typing import NamedTuple

import numpy as np

from mbrl.data.episodes import Episodes, RowView
from mbrl.types import IMAGE
from mbrl.visuals.frames import resize

LAGS = (-2, -1, 0, 1, 2)
STRETCH = 50  # Rows are sampled in runs, because each needs its neighbours.
FEWEST_ROWS = {"state": 80, "pixels": 400}
ROWS_PER_FEATURE, MOST_FEATURES = 20, 96
ECHO_OF_ACTIONS = re.compile(r"action|policy|logit|command|ctrl|^(prev_|last_)?act$")
SIDE, CELL = 64, 4
SIGNIFICANCE = 6.0  # A peak counts if it is this many times the noise,
# and the lags before and after it are under these shares of it. An action cannot act early, but a
# policy reacts to what it sees, so the lag after the true one may score nearly as well or better.
RUNNERS_UP = {"state": (0.4, 0.85), "pixels": (0.7, 0.7)}
REACTIVE = 0.98  # The share of an action that follows from the state, above which it is a reaction.


class LagScores(NamedTuple):
    """For each lag k, what the action in row t + k tells of observation t beyond the two before."""

    source: str
    scores: dict[int, float]
    noise: float
    is_reactive: bool
    """Whether each action is a function of the observation before it, as a fixed policy's is."""

    @property
    def highest(self) -> int | None:
        """The lag that scores most, unless all are within the noise."""
        lag = max(self.scores, key=self.scores.__getitem__)
        return lag if self.scores[lag] > SIGNIFICANCE * self.noise else None

    @property
    def best(self) -> int | None:
        """The lag that stands out, if one does."""
        lag = self.highest
        if lag is None or abs(lag) > 1 or (lag == 1 and self.is_reactive):
            return None
        peak, (before, after) = self.scores[lag], RUNNERS_UP[self.source]
        is_clear = self.scores[lag - 1] < before * peak and self.scores[lag + 1] < after * peak
        return lag if is_clear else None


def score_lags(data: Episodes, most_rows: int) -> LagScores | None:
    """From state vectors or physics, or failing those, pixels. None on too little data."""
    names = [key for key in data.observation if key != IMAGE and not ECHO_OF_ACTIONS.search(key)]
    vectors = [data.observation[key] for key in names]
    vectors = vectors or ([] if data.physics is None else [data.physics])
    rows = _sample_rows(data, most_rows)
    scores = _score(data, rows, vectors) if vectors else None
    if IMAGE in data.observation and (scores is None or scores.best is None):
        seen, favoured = _score(data, rows, []), scores.highest if scores else None
        # Pixels may settle what the state leaves unclear, but are too coarse to overrule it.
        if seen and (favoured is None or seen.best in (None, favoured)):
            return seen
    return scores


def _score(
    data: Episodes, rows: np.ndarray, vectors: list[np.ndarray | RowView]
) -> LagScores | None:
    source = "state" if vectors else "pixels"
    if len(rows) < FEWEST_ROWS[source]:
        return None
    needed, places = np.unique(rows + np.array([[-2], [-1], [0]]), return_inverse=True)
    older, old, new = places.reshape(3, -1)
    count = min(len(rows) // ROWS_PER_FEATURE, MOST_FEATURES)
    if vectors:
        state = np.concatenate([column[needed] for column in vectors], 1)
        state = _standardise(np.nan_to_num(state, posinf=0, neginf=0))
        state = _components(state, 2 * count) if state.shape[1] > 2 * count else state
        past, change = [state[old], state[old] - state[older]], state[new] - state[old]
        now = state[new]
    else:
        look, flow = (
            _components(x, count) for x in _look_and_flow(data.observation[IMAGE], needed)
        )
        past, change = [look[old], look[older], flow[old]], np.hstack([look[new], flow[new]])
        now = change
    known = _span(np.hstack(past), count)
    reaction = _standardise(data.action[rows + 1])
    is_reactive = ((_span(now, count).T @ reaction) ** 2).sum() > REACTIVE * (reaction**2).sum()

    def surprise(values: np.ndarray) -> np.ndarray:
        values = _standardise(values)
        return _basis(values - known @ (known.T @ values))

    unexplained, freedom = surprise(change), len(rows) - known.shape[1]
    scores, pairs = {}, 1
    for lag in LAGS:
        action = surprise(data.action[rows + lag])
        # Twice the mutual information, were both Gaussian, less what chance alone would give.
        shared = np.linalg.svd(unexplained.T @ action, compute_uv=False) ** 2
        sizes = unexplained.shape[1], action.shape[1]
        pairs = max(pairs, sizes[0] * sizes[1])
        chance = sizes[0] * sizes[1] / max(freedom - (sum(sizes) + 1) / 2, 1)
        scores[lag] = float(-np.log1p(-shared.clip(max=0.99)).sum() - chance)
    return LagScores(source, scores, (2 * pairs) ** 0.5 / max(freedom, 1), bool(is_reactive))


def _sample_rows(data: Episodes, most_rows: int) -> np.ndarray:
    """Rows with a real step at every lag, spread over the dataset."""
    # A terminal row's observation may only stand in for one that was not logged.
    is_step = ~(data.is_first | data.is_terminal)
    rows = np.flatnonzero(np.convolve(is_step, np.ones(len(LAGS), np.int8), "same") == len(LAGS))
    if len(rows) <= most_rows:
        return rows
    starts = np.linspace(0, len(rows) - STRETCH, most_rows // STRETCH).astype(int)
    return rows[np.unique(starts[:, None] + np.arange(STRETCH))]


def _look_and_flow(frames: np.ndarray | RowView, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each cell of a grid: the brightness, and the optical flow since the frame before."""

    def pool(x: np.ndarray) -> np.ndarray:
        strips = x.reshape(len(x), SIDE // CELL, CELL, SIDE).sum(2)
        return strips.reshape(len(x), -1, CELL) @ np.ones(CELL, np.float32)

    looks, flows = [], []
    for start in range(0, len(rows), STRETCH):
        stretch: np.ndarray = rows[np.arange(start - 1, len(rows))[: STRETCH + 1]]
        block = resize(frames[stretch], SIDE)
        grey = block.astype(np.float32) @ np.full(block.shape[3], 1 / 255 / block.shape[3], "f4")
        change, slopes = grey[1:] - grey[:-1], np.gradient(grey[1:] + grey[:-1], 2, axis=(1, 2))
        looks.append(pool(grey[1:]))
        flows.append(np.hstack([pool(change * each) / (pool(each**2) + 0.02) for each in slopes]))
    return np.concatenate(looks), np.concatenate(flows)


def _standardise(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(0, np.float64)
    return values / np.maximum(values.std(0), 1e-9)


def _components(values: np.ndarray, count: int) -> np.ndarray:
    values = values - values.mean(0)
    if values.shape[1] > len(values):
        return np.linalg.svd(values, full_matrices=False)[0][:, :count]
    return values @ np.linalg.eigh(values.T @ values)[1][:, -count:]


def _span(values: np.ndarray, count: int) -> np.ndarray:
    """With random features, so that a linear fit follows some of what is not linear."""
    random, size = np.random.default_rng(0), values.shape[1]
    mixed = _standardise(values) @ random.standard_normal((size, count)) / size**0.5
    bent = np.maximum(mixed + random.uniform(-1, 1, count), 0)
    return _basis(_standardise(np.hstack([values, bent])))


def _basis(values: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span `values`, less directions in which only rounding is left."""
    variances, directions = np.linalg.eigh(values.T @ values)
    kept = variances > 1e-7 * len(values)
    return values @ (directions[:, kept] / np.sqrt(variances[kept]))
