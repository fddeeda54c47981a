import pytest
import torch

from mbrl.errors import MbrlError
from mbrl.runtime.checkpoints import list_checkpoints, load_latest, save_checkpoint
from tests.parts import disk_full_after


def test_the_stated_number_is_kept(tmp_path):
    for step in (5, 10, 100):
        save_checkpoint(tmp_path, step, {"step": step}, keep=2)
    assert [int(path.stem) for path in list_checkpoints(tmp_path)] == [10, 100]
    assert load_latest(tmp_path)["step"] == 100


def test_a_full_disk_leaves_the_previous_checkpoint_and_no_debris(tmp_path):
    first = save_checkpoint(tmp_path, 1, {"step": 1}, keep=1)
    with disk_full_after(50_000), pytest.raises(MbrlError, match=r"Cannot write .*2\.pt: File too"):
        save_checkpoint(tmp_path, 2, {"weights": torch.ones(100_000)}, keep=1)
    assert list(first.parent.iterdir()) == [first]
    assert load_latest(tmp_path)["step"] == 1


def test_what_a_killed_writer_left_is_ignored_and_then_removed(tmp_path):
    folder = save_checkpoint(tmp_path, 1, {"step": 1}, keep=1).parent
    (folder / ".partial-000000002.pt").write_bytes(b"PK")
    assert load_latest(tmp_path)["step"] == 1
    last = save_checkpoint(tmp_path, 3, {}, keep=1)
    assert list(folder.iterdir()) == [last]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:2000], lambda b: b[:20_000] + b"\x07" + b[20_001:], lambda b: b""]
)
def test_a_damaged_checkpoint_is_refused_by_name(tmp_path, damage):
    path = save_checkpoint(tmp_path, 1, {"weights": torch.ones(10_000)}, keep=1)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(MbrlError, match=r"000000001\.pt is damaged"):
        load_latest(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    save_checkpoint(tmp_path, 1, {"format_version": 2}, keep=1)
    with pytest.raises(MbrlError, match="newer format"):
        load_latest(tmp_path)


def test_pickled_code_is_not_run(tmp_path):
    class TouchesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    save_checkpoint(tmp_path, 1, {"part": TouchesAFile()}, keep=1)
    with pytest.raises(MbrlError, match="pickled code"):
        load_latest(tmp_path)
    assert not (tmp_path / "ran").exists()
