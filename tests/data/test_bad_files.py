import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbrl import load_dataset
from mbrl.errors import MbrlError
from tests import formats
from tests.counting import counting_arrays, write_episodes
from tests.formats import played, write_hdf5

NOISE = played(5).observations


def load_one(folder, rows=6, options=None, **changes):
    arrays = counting_arrays(rows, side=4) | changes
    np.savez(folder / "episode.npz", **{k: v for k, v in arrays.items() if v is not None})
    return load_dataset(folder, **options or {})


@given(st.data())
def test_a_damaged_byte_is_an_error_or_changes_nothing(tmp_path_factory, draws):
    path = write_episodes(tmp_path_factory.mktemp("logs"), [4], side=4) / "000.npz"
    clean, content = load_dataset(path).fingerprint, bytearray(path.read_bytes())
    content[draws.draw(st.integers(0, len(content) - 1))] ^= draws.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        outcome = load_dataset(path).fingerprint
    except MbrlError as error:
        outcome = str(error)
    assert outcome == clean or "000.npz" in outcome


@pytest.mark.parametrize("write", [formats.dreamer, formats.vd4rl, formats.minari])
@given(share=st.floats(0, 0.99))
def test_a_truncated_file_is_an_error(tmp_path_factory, write, share):
    write(folder := tmp_path_factory.mktemp("logs"), [played(4)])
    (path,) = (file for file in folder.rglob("*.*") if file.suffix != ".json")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(MbrlError, match=rf"{path.name} is (truncated|empty|neither)"):
        load_dataset(folder)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"image": None, "count": None}, "has no observation"),
        ({"action": None}, "unknown layout: it has no 'action'. Its keys: image, count"),
        ({"image": NOISE * -3.0}, "'image' runs from -765 to"),
        ({"image": NOISE * np.nan}, "'image' is not finite"),
        ({"image": np.tile(NOISE, 2)}, "'image' has 6 channels"),
        ({"image": np.array([None] * 6)}, "'image' is object"),
        ({"image": np.zeros((6, 12))}, r"'image' has shape \(6, 12\)"),
        ({"image": None, "left": NOISE, "right": NOISE}, r"several images \(left, right\)"),
        ({"image": np.zeros((7, 4, 4, 3), np.uint8)}, "differ in length .image 7, action 6"),
        ({"reward": np.zeros(5)}, "differ in length"),
        ({"is_terminal": np.zeros(8)}, "differ in length"),
        ({"reward": np.array([0, 1, np.inf, 0, 0, 0])}, "'reward' is not finite in row 2"),
        ({"reward": np.array([0, 1, 2, 1e300, 0, 0])}, "'reward' is not finite in row 3"),
        ({"image": None, "count": np.r_[0, np.nan, 2:6]}, "'count' is not finite in row 1"),
        ({"reward": np.zeros((6, 2))}, "'reward' has 2 values a row"),
        ({"reward": np.array([None] * 6)}, "'reward' is object"),
        ({"action": np.arange(12).reshape(6, 2)}, "'action' holds integers"),
        ({"action": np.arange(6) * 10**9}, "'action' has 5,000,000,001 choices"),
        ({"is_terminal": np.arange(6) == 3}, "row 3 is terminal, but its episode goes on"),
        ({"rows": 1}, "no transition"),
        ({"rows": 0}, "no transition"),
        ({"format_version": np.full(6, 2)}, "newer format"),
        ({"options": {"proprio": ["speed"]}}, "has no 'speed'"),
        ({"options": {"keys": {"reward": "r"}}}, "has no 'r'"),
        ({"options": {"keys": {"action": "u"}}, "u": np.ones((6, 2))}, "Set data.convention"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, changes, cause):
    with pytest.raises(MbrlError, match=rf"episode\.npz.*{cause}"):
        load_one(tmp_path, **changes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"side": 8}, r"'image' have shape \(8, 8, 3\)"),
        ({"actions": 3}, r"'action' have shape \(3,\)"),
    ],
)
def test_mixed_shapes_name_both_files(tmp_path, options, cause):
    write_episodes(tmp_path / "a", [3], side=4)
    write_episodes(tmp_path / "b", [3], **{"side": 4} | options)
    with pytest.raises(MbrlError, match=rf"b/000.npz: rows of {cause}.*a/000.npz"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((10**9, 64, 64, 3), "past the limit of 100,000,000 rows"),
        ((6, 10**5, 10**5, 3), "past the limit of 64 MiB a row"),
        ((10**6, 64, 64, 3), "truncated or damaged in 'image'"),
    ],
)
def test_a_huge_declared_array_is_refused_unread(tmp_path, shape, cause):
    np.savez(path := tmp_path / "huge.npz", action=np.zeros((6, 2)), reward=np.zeros(6))
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    with zipfile.ZipFile(path, "a") as file, file.open("image.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(MbrlError, match=rf"huge\.npz.*{cause}"):
        load_dataset(path)


def test_hdf5_arrays_that_are_huge_empty_or_elsewhere_are_refused(tmp_path):
    (tmp_path / "private").write_bytes(bytes(32))
    arrays = formats.table([played(4, pixels=False)])
    del arrays["actions"]
    for layout, cause in [
        ({"shape": (10**12, 2), "chunks": (8, 2)}, "past the limit"),
        ({"shape": (4, 2)}, "never written"),
        ({"shape": (4, 2), "external": [(tmp_path / "private", 0, 32)]}, "stored in other files"),
    ]:
        with h5py.File(write_hdf5(tmp_path / "d.h5", arrays), "a") as file:
            file.create_dataset("actions", dtype="f4", **layout)
        with pytest.raises(MbrlError, match=rf"d\.h5: 'actions' is .*{cause}"):
            load_dataset(tmp_path)


def test_missing_empty_and_unfetched_data_are_errors(tmp_path):
    with pytest.raises(MbrlError, match="absent does not exist"):
        load_dataset(tmp_path / "absent")
    with pytest.raises(MbrlError, match=r"holds no \.npz"):
        load_dataset(tmp_path)
    (tmp_path / "a.npz").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(MbrlError, match=r"a\.npz is a Git LFS pointer"):
        load_dataset(tmp_path)
