import pytest
import torch

from mbrl.errors import MbrlError
from mbrl.nn.schedules import Schedule


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (0.5, [0.5, 0.5, 0.5, 0.5]),
        ("linear(3, 1, 1e2)", [3, 2, 1, 1]),
        ("warmup(100,4)", [0, 2, 4, 4]),
        ("exp(9, 1, 50)", [9, 5, 3, 1.5]),
        ("horizon(10, 30, 100)", [0.9, 0.95, 29 / 30, 29 / 30]),
    ],
)
def test_each_form_has_its_hand_worked_values(setting, expected):
    schedule = Schedule("key", setting)
    values = [float(schedule(torch.tensor(count))) for count in (0, 50, 100, 200)]
    assert values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("cosine(1, 2)", r"a number, or linear\(first, last, updates\)"),
        ("linear(1, 0)", "a number, or"),
        ("fast", "a number, or"),
        ("linear(1, 0, 0)", r"stay in \[0, 1\]"),
        ("linear(1, 0, -5)", "stay in"),
        ("linear(0, 2, 10)", "stay in"),
        (-1, "stay in"),
    ],
)
def test_a_bad_schedule_is_refused_by_key(setting, cause):
    with pytest.raises(MbrlError, match=f"agent.share=.*{cause}"):
        Schedule("agent.share", setting, most=1)
