"""Files as people save them read the same as clean ones."""

import pickle

import h5py
import numpy as np
import pytest

from mbrl import load_dataset
from mbrl.errors import MbrlError
from tests import formats
from tests.formats import channels_first, expected_transitions, played, stacked, transitions

EPISODE = played(6, True)
FRAMES = EPISODE.observations
CLEAN = {"image": FRAMES, **formats.led_to(EPISODE)}
RIGHT = expected_transitions([EPISODE])
ENDED = CLEAN["discount"] == 0


def load(folder, arrays, **options):
    np.savez(folder / "episode.npz", **{k: v for k, v in arrays.items() if v is not None})
    return load_dataset(folder, **options)


VARIANTS = {
    "channels first": {"image": channels_first(FRAMES)},
    "stacked on an axis": {"image": stacked(FRAMES)},
    "stacked on an axis, channels first": {"image": stacked(channels_first(FRAMES), 4)},
    "stacked in channels": {"image": np.concatenate(stacked(FRAMES).swapaxes(0, 1), -1)},
    "stacked newest first": {"image": np.concatenate(stacked(FRAMES).swapaxes(0, 1)[::-1], -1)},
    "with alpha": {"image": np.concatenate([FRAMES, np.full_like(FRAMES[..., :1], 255)], -1)},
    "floats to 1": {"image": FRAMES / 255},
    "half floats around 0": {"image": (FRAMES / 255 - 0.5).astype(np.float16)},
    "floats from -1": {"image": FRAMES / np.float32(127.5) - 1},
    "floats to 255": {"image": FRAMES.astype(np.float32)},
    "wide integers": {"image": FRAMES.astype(np.int64)},
    "Fortran order": {key: np.asfortranarray(CLEAN[key]) for key in ("image", "action")},
    "big-endian": {key: CLEAN[key].astype(">f8") for key in ("action", "reward")},
    "columns": {key: CLEAN[key][:, None] for key in ("reward", "discount")},
    "NaN in the first row": {"reward": np.r_[np.nan, EPISODE.rewards]},
    "is_terminal": {"discount": None, "is_terminal": ENDED},
    "terminal": {"discount": None, "terminal": ENDED + 0},
    "done": {"discount": None, "done": ENDED},
    "a setting named discount": {"discount": 0.99, "terminal": ENDED},
    "segmentation masks": {"discount": None, "terminal": ENDED, "masks": FRAMES[..., 0]},
    "another name for pixels": {"image": None, "rgb": FRAMES},
    "extra keys": {"image_128": FRAMES[::-1], "seed": 3, "task": "walk", "short": np.ones(2)},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(tmp_path, name):
    data = load(tmp_path, CLEAN | VARIANTS[name])
    assert (transitions(data), data.problems) == (RIGHT, [])


def test_dim_float_images_keep_their_levels(tmp_path):
    dim = FRAMES // 4 + 128
    for floats in (dim / 255, dim / 255 - 0.5, dim / 127.5 - 1):
        data = load(tmp_path, CLEAN | {"image": floats})
        np.testing.assert_array_equal(data.observation["image"], dim)


@pytest.mark.parametrize("count", [None, 3, 4])
def test_grey_frames_and_their_stacks(tmp_path, count):
    grey = played(6, side=16).observations[..., 0]
    data = load(tmp_path, CLEAN | {"image": stacked(grey, count) if count else grey})
    np.testing.assert_array_equal(data.observation["image"], grey[..., None])


def test_resizing_keeps_what_is_where(tmp_path):
    frames = np.zeros((7, 84, 84, 3), np.uint8)
    frames[:, :42, :, 0] = 200
    image = load(tmp_path, CLEAN | {"image": frames}, image_size=64).observation["image"]
    assert image.shape == (7, 64, 64, 3)
    assert (image[:, :29] == [200, 0, 0]).all()
    assert not image[:, 35:].any()


@pytest.mark.parametrize("flags", [{}, {"is_last": ENDED}, {"done": ENDED, "truncated": ENDED}])
def test_with_no_terminal_flag_the_end_is_a_time_limit(tmp_path, flags):
    assert not load(tmp_path, CLEAN | {"discount": None} | flags).is_terminal.any()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_odd_folders_and_a_pickled_key(tmp_path):
    trap = Trap(tmp_path / "unpickled")
    folder = tmp_path / "my [logs] é, 100%" / "day 1"
    folder.mkdir(parents=True)
    with (folder / "A.NPZ").open("wb") as file:
        np.savez(file, **CLEAN, notes=np.array([trap] * 7))
    (folder / "._A.NPZ").write_bytes(b"resource fork")
    (folder / "README.txt").write_text("notes")
    (folder / "loop").symlink_to(folder.parent)
    assert transitions(load_dataset([folder.parent, folder / "A.NPZ"])) == RIGHT
    assert transitions(load_dataset((folder / "A.NPZ").rename(folder / "misnamed.h5"))) == RIGHT
    assert not trap.path.exists()
    pickle.loads(pickle.dumps(trap))
    assert trap.path.exists()


def test_the_ragged_vd4rl_episode_keeps_its_common_rows(tmp_path):
    flags = {"is_first": np.arange(8) == 0, "is_last": np.arange(8) == 7}
    with pytest.warns(UserWarning, match=r"episode\.npz: keeping 7 rows"):
        data = load(tmp_path, CLEAN | flags | {"is_terminal": np.zeros(8, bool)})
    assert transitions(data) == expected_transitions([EPISODE._replace(terminated=False)])


def test_other_key_names_are_mapped(tmp_path):
    keys = {"image": "front", "action": "u", "reward": "r", "is_terminal": "fell"}
    common = {"front": FRAMES, "wrist": FRAMES[::-1]}
    led_to = {"u": CLEAN["action"], "r": CLEAN["reward"], "fell": ENDED}
    taken_at = {key: value[1:] for key, value in led_to.items()}
    for arrays in (led_to, taken_at):
        assert transitions(load(tmp_path, common | arrays, keys=keys)) == RIGHT


def test_a_still_or_black_start_does_not_mislead(tmp_path):
    e = played(80)
    frames, rows = e.observations, formats.led_to(e)
    frames[:70] = 0
    newest_first = np.concatenate(stacked(frames).swapaxes(0, 1)[::-1], -1)
    for image in (newest_first, frames.astype(np.float32)):
        data = load(tmp_path, rows | {"image": image})
        np.testing.assert_array_equal(data.observation["image"], frames)


def test_plural_names_with_marked_blank_first_rows_lead_to_their_rows(tmp_path):
    plural = {
        "actions": CLEAN["action"],
        "rewards": CLEAN["reward"],
        "discounts": CLEAN["discount"],
    }
    assert (
        transitions(load(tmp_path, plural | {"image": FRAMES, "is_first": np.arange(7) == 0}))
        == RIGHT
    )


def test_flat_tables_with_other_flags_extras_and_precisions(tmp_path):
    episodes = [played(4, seed=seed, terminated=seed == 1, pixels=False) for seed in range(3)]
    arrays = formats.table(episodes, dones_float=lambda e: e.at_end() + 0.0)
    arrays["masks"] = 1.0 - arrays.pop("terminals")
    arrays |= {"infos/map": np.ones((12, 16, 16)), "metadata/conv": np.ones((32, 3, 3, 3))}
    assert transitions(load_dataset(arrays)) == expected_transitions(episodes, False)
    halved = formats.table(episodes, next_observations=lambda e: e.observations[1:].astype("f2"))
    assert load_dataset(halved).lengths.tolist() == [5] * 3


def test_hdf5_links_are_followed_inside_a_file_and_refused_outside(tmp_path):
    formats.robomimic(tmp_path, [EPISODE])
    with h5py.File(path := tmp_path / "image.hdf5", "a") as file:
        file["data/demo_0_again"] = h5py.SoftLink("/data/demo_0")
        file["data/demo_0/loop"] = h5py.SoftLink("/data")
    assert transitions(load_dataset(path, keys={"image": "agentview_image"})) == RIGHT * 2
    with h5py.File(path, "a") as file:
        file["data/demo_1"] = h5py.ExternalLink("other.hdf5", "/data/demo_0")
    with pytest.raises(MbrlError, match="'data/demo_1' is a link to another file"):
        load_dataset(path)
