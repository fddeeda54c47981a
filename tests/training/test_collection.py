import numpy as np
import pytest

from mbrl.data.recordings import Recording
from mbrl.training.collection import Collector
from tests.counting import CountingEnv


@pytest.mark.parametrize("terminates", [False, True])
def test_transitions_and_the_recording_follow_the_row_convention(tmp_path, terminates):
    collector = Collector(CountingEnv(steps=2, terminates=terminates), seed=0)
    steps = [collector.step(np.full(2, n / 8, np.float32)) for n in range(1, 6)]
    seen = [
        (s.state.item(), s.reward.item(), s.next_state.item(), s.terminal.item()) for s in steps
    ]
    assert seen == [(0, 1, 1, 0), (1, 2, 2, terminates)] * 2 + [(0, 1, 1, 0)]

    Recording.join(collector.finished).save(tmp_path / "recording.npz")
    recording = Recording.load(tmp_path / "recording.npz")
    assert recording.physics[:, 0].tolist() == recording.reward.tolist() == [0, 1, 2] * 2
    assert (recording.action[:, 0] * 8).tolist() == [0, 1, 2, 0, 3, 4]
    assert recording.is_first.tolist() == [True, False, False] * 2
    assert recording.is_terminal.tolist() == [False, False, terminates] * 2
