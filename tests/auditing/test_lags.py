import pytest

from mbrl import load_dataset
from mbrl.auditing import lags


@pytest.mark.parametrize(("in_pixels", "verdict"), [(0, 0), (1, None)])
def test_pixels_settle_an_unclear_state_but_do_not_overrule_it(
    logs, monkeypatch, in_pixels, verdict
):
    def scored(data, rows, vectors):
        peaks = {0: 1.9, 1: 1.8} if vectors else {in_pixels: 1.6}
        source = "state" if vectors else "pixels"
        return lags.LagScores(source, dict.fromkeys(lags.LAGS, 0.5) | peaks, 0.01, False)

    monkeypatch.setattr(lags, "_score", scored)
    data = load_dataset(logs, proprio=["count"])
    assert lags.score_lags(data, 100).best == verdict
