"""All the checks on a dataset that has been read."""

from typing import TYPE_CHECKING

import numpy as np

from mbrl.auditing import episode_checks
from mbrl.auditing.lags import LagScores, score_lags
from mbrl.data.episodes import Episodes
from mbrl.data.findings import Finding
from mbrl.types import ARRIVAL

if TYPE_CHECKING:
    from mbrl.envs.spaces import EnvFactory

QUICK_LAG_ROWS, QUICK_FROZEN_ROWS = 2500, 10_000


def quick_audit(data: Episodes, make_env: EnvFactory | None) -> list[Finding]:
    """What training checks: the costly checks see a sample, so they take no longer on more data."""
    stride = max(len(data.reward) // QUICK_FROZEN_ROWS, 1)
    return check(data, make_env, score_lags(data, QUICK_LAG_ROWS), stride)


def check(
    data: Episodes, make_env: EnvFactory | None, lags: LagScores | None, stride: int = 1
) -> list[Finding]:
    """With what reading it found. `stride` skips episodes in the search for frozen frames."""
    is_aligned = lags is not None and lags.best == 0
    findings = [
        *(each for each in data.problems if not (is_aligned and each.kind == "first_action")),
        *episode_checks.shifted_actions(data, lags),
    ]
    if ARRIVAL in data.observation:
        # Tries at a task reset within an episode, wait at goals and walls, and on a grid repeat.
        findings += [] if data.discrete else episode_checks.duplicates(data)
    else:
        findings += [
            *episode_checks.time_limits(data),
            *episode_checks.fragments(data),
            *episode_checks.unmarked_ends(data),
            *episode_checks.duplicates(data),
            *episode_checks.frozen_frames(data, np.arange(0, len(data), stride).tolist()),
        ]
    if make_env is not None:
        from mbrl.auditing.simulator_checks import against_simulator  # It imports Gymnasium.

        findings += against_simulator(data, make_env)
    return findings
