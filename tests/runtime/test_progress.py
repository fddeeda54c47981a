import io
import sys

from mbrl.runtime import progress
from mbrl.runtime.progress import Progress


def test_a_log_gets_plain_lines_with_rate_and_time_left(monkeypatch, capsys):
    clock = iter([0, 10, 40, 41])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with Progress("agent", total=1000, done=100) as bar:
        for _ in range(3):
            bar.advance(100, "data wait 2%")
    assert capsys.readouterr() == ("agent: 300/1,000, 5 updates/s, 02:20 left, data wait 2%\n", "")


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with Progress("agent", total=10) as bar:
        bar.advance(10)
    assert "agent: 100%" in terminal.getvalue()
    assert capsys.readouterr().out == ""
