import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mbrl
from mbrl import load_dataset
from mbrl.data import columns, loading
from mbrl.data.store import stored_column
from mbrl.errors import MbrlError
from mbrl.replay.windows import WindowSampler
from tests.counting import counting_arrays, counting_episodes, write_episodes
from tests.parts import disk_full_after


@pytest.fixture
def folder(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(columns, "LARGEST_IN_MEMORY", 1000)
    return write_episodes(tmp_path / "logs", [9, 4, 7], terminal=[1])


def stored(cache):
    return sorted((cache / "columns").glob("*.npy"))


def test_large_columns_are_mapped_and_a_second_start_opens_no_source(folder, monkeypatch):
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}
    cold = load_dataset(folder, proprio=["count"])
    monkeypatch.setattr(loading, "read_sources", None)
    warm, right = load_dataset(folder, proprio=["count"]), counting_episodes([9, 4, 7], [1])
    for data in (cold, warm):
        assert isinstance(data.observation["image"], np.memmap)
        assert (data.fingerprint, data.origins[2]) == (right.fingerprint, str(folder / "002.npz"))
        for key, column in right.observation.items():
            np.testing.assert_array_equal(data.observation[key], column)
    assert before == {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in folder.iterdir()}


def test_the_key_is_the_content(folder, cache):
    load_dataset(folder)
    load_dataset(shutil.copytree(folder, folder.with_name("copy")), proprio=["count"])
    assert len(stored(cache)) == 1
    assert load_dataset(folder, image_size=32).shapes.observation["image"] == (32, 32, 3)

    # An edit that keeps the name, the size and the time of modification.
    np.savez(path := folder / "000.npz", **counting_arrays(9))
    was, _ = path.stat(), load_dataset(folder)
    np.savez(path, **counting_arrays(9, first=100))
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert load_dataset(folder).observation["image"][0, 0, 0, 0] == 100


def test_a_damaged_cache_is_made_again(folder, cache):
    right = load_dataset(folder).fingerprint
    for pattern in ("columns/*.npy", "datasets/*.npz"):
        (path,) = cache.glob(pattern)
        os.truncate(path, 200)
        data = load_dataset(folder)
        assert (data.fingerprint, data.observation["image"][-1].max()) == (right, 19)


def test_a_full_disk_leaves_no_cache_to_trust(folder, cache):
    with disk_full_after(30_000), pytest.raises(MbrlError, match="Cannot write"):
        load_dataset(folder)
    assert not stored(cache)
    with pytest.raises(MbrlError, match=r"needs 1,000,000\.0 GB more"):
        stored_column("huge", (10**8, 10**7), np.uint8, fill=None)


def test_two_jobs_at_once_fill_once_and_a_killed_jobs_file_is_ignored(cache):
    (cache / "columns").mkdir(parents=True)
    (cache / "columns" / ".partial-key.npy").write_bytes(bytes(5000))
    fills = []

    def open_it(_):
        return stored_column("key", (3, 2), "f4", lambda put: fills.append(put(0, np.ones((3, 2)))))

    with ThreadPoolExecutor(2) as pool:
        assert [column.sum() for column in pool.map(open_it, range(2))] == [6, 6]
    assert len(fills) == len(stored(cache)) == 1


@given(st.lists(st.integers(2, 6), min_size=2, max_size=12), st.floats(0.01, 0.99), st.integers(0))
def test_a_split_parts_whole_episodes_and_samplers_keep_to_their_part(lengths, share, seed):
    data = counting_episodes(lengths, side=2)
    parts = data.split(share, seed)
    counts = [part.observation["count"][:][:, 0].tolist() for part in parts]
    assert sorted(counts[0] + counts[1]) == list(range(sum(lengths)))
    assert abs(len(parts[1]) - share * len(lengths)) < 1
    assert parts[1].fingerprint == data.split(share, seed)[1].fingerprint != parts[0].fingerprint
    for part, own in zip(parts, counts, strict=True):
        assert set(part.observation["count"][part.starts, 0]) <= set(data.starts)
        windows = WindowSampler(part).sample(8, 3)
        count = windows.observation["count"][..., 0]
        assert set(count.flatten().tolist()) <= set(own)
        assert torch.equal(windows.observation["image"][..., 0, 0, 0].float(), count)
        torch.testing.assert_close(windows.reward[1:], count[1:] / 10)


def test_held_out_episodes_are_not_learned_from(quick, tmp_path):
    def train(name, data, **more):
        settings = {"preset": "smoke", "env": "none", "device": "cpu", "run_dir": tmp_path / name}
        return mbrl.run("lompo_walker", data=data, **settings, **more)

    data = counting_episodes([9, 12, 7, 10], keys=["image"])
    split = train("split", data, **{"data.validation": 0.25, "data.split_seed": 3})
    assert split["weights_sha256"] == train("part", data.split(0.25, 3)[0])["weights_sha256"]
    assert (split["dataset"]["episodes"], split["dataset"]["held_out_episodes"]) == (4, 1)
    assert "validation" in (tmp_path / "split" / "metrics.jsonl").read_text()
    with pytest.raises(MbrlError, match=r"data\.image_size does not apply"):
        train("refused", data, **{"data.image_size": 64})
