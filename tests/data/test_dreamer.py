import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbrl import load_dataset
from mbrl.errors import MbrlError
from tests.counting import counting_arrays, counting_episodes, write_episodes


def load_one(folder, rows=6, **changes):
    arrays = counting_arrays(rows, side=4) | changes
    np.savez(folder / "episode.npz", **{k: v for k, v in arrays.items() if v is not None})
    return load_dataset(folder)


def test_the_real_sample_has_its_known_counts(walker_sample):
    data = load_dataset(walker_sample, proprio=["height", "velocity"])
    assert data.transitions == 1500
    assert data.returns.tolist() == pytest.approx([58.4942, 32.1840, 47.7690], abs=1e-4)
    assert data.shapes.observation == {"image": (64, 64, 3), "height": (1,), "velocity": (9,)}
    assert not data.is_terminal.any()


@given(st.lists(st.integers(2, 9), min_size=1, max_size=5), st.sets(st.integers(0, 4)))
def test_written_episodes_load_row_for_row(tmp_path_factory, lengths, terminal):
    folder = write_episodes(tmp_path_factory.mktemp("logs"), lengths, terminal, side=4)
    data = load_dataset(folder, proprio=["count"])
    assert data.fingerprint == counting_episodes(lengths, terminal, side=4).fingerprint
    assert data.lengths.tolist() == lengths
    assert np.flatnonzero(data.is_last).tolist() == (np.cumsum(lengths) - 1).tolist()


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


@pytest.mark.parametrize(
    ("flags", "terminal"),
    [
        ({"is_terminal": np.arange(6) == 5}, True),
        ({"terminal": np.arange(6) // 5}, True),
        ({"discount": 1.0 - np.arange(6) // 5}, True),
        ({"discount": np.ones(6), "is_last": np.arange(6) == 5}, False),
        ({}, False),
    ],
)
def test_terminals_come_from_whichever_key_exists(tmp_path, flags, terminal):
    data = load_one(tmp_path, **{"is_terminal": None} | flags)
    assert data.is_terminal.tolist() == [False] * 5 + [terminal]


def test_files_as_people_keep_them_load_like_clean_ones(tmp_path):
    arrays = counting_arrays(6, side=4)
    arrays["reward"] = arrays["reward"].astype(np.float64)[:, None]
    arrays["action"][0] = np.nan
    folder = tmp_path / "my [logs] é" / "day 1"
    folder.mkdir(parents=True)
    with (folder / "A.NPZ").open("wb") as file:
        np.savez(file, **arrays, notes=np.array([{"pickled": True}]))
    (folder / "._A.NPZ").write_bytes(b"resource fork")
    data = load_dataset([folder.parent, folder / "A.NPZ"])
    assert data.fingerprint == counting_episodes([6], keys=["image"], side=4).fingerprint


def test_an_extra_row_of_flags_is_dropped_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"episode\.npz: keeping 6 rows"):
        assert load_one(tmp_path, is_terminal=np.zeros(7, bool)).transitions == 5


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"image": None}, "has no 'image'"),
        ({"image": np.zeros((6, 4, 4, 3))}, "'image' is float64"),
        ({"image": np.zeros((7, 4, 4, 3), np.uint8)}, "differ in length .image 7, action 6"),
        ({"is_terminal": np.zeros(8)}, "differ in length"),
        ({"reward": np.array([0, 1, np.inf, 0, 0, 0])}, "'reward' is not finite in row 2"),
        ({"reward": np.zeros((6, 2))}, "'reward' has 2 values a row"),
        ({"reward": np.array([None] * 6)}, "'reward' is object"),
        ({"action": np.full((6, 2), 7.0)}, "'action' reaches 7"),
        ({"action": np.ones(6, int)}, "'action' holds integers"),
        ({"is_terminal": np.arange(6) == 3}, "row 3 is terminal, but its episode goes on"),
        ({"rows": 1}, "no transition"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, changes, cause):
    with pytest.raises(MbrlError, match=rf"episode\.npz.*{cause}"):
        load_one(tmp_path, **changes)


def test_mixed_shapes_name_both_files(tmp_path):
    write_episodes(tmp_path / "a", [3], side=4), write_episodes(tmp_path / "b", [3], side=8)
    with pytest.raises(MbrlError, match=r"b/000.npz: rows of 'image'.*\(8, 8, 3\).*a/000.npz"):
        load_dataset(tmp_path)


def test_a_huge_declared_array_is_refused_unread(tmp_path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 64, 64, 3)}
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as file, file.open("image.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(MbrlError, match="past the 8 GiB limit"):
        load_dataset(tmp_path)


def test_missing_and_empty_folders_are_errors(tmp_path):
    with pytest.raises(MbrlError, match="absent does not exist"):
        load_dataset(tmp_path / "absent")
    with pytest.raises(MbrlError, match=r"holds no \.npz"):
        load_dataset(tmp_path)
