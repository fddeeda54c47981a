import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mbrl
from mbrl import load_dataset, save_dataset
from mbrl.data import logs
from mbrl.errors import MbrlError
from tests import formats
from tests.counting import counting_episodes, write_episodes
from tests.formats import expected_transitions, played, transitions

ENDINGS = st.lists(st.tuples(st.integers(2, 7), st.booleans()), min_size=1, max_size=12)
ALL_WRITERS = formats.WRITERS + formats.WRITERS_WITHOUT_LAST_OBSERVATION


@pytest.mark.parametrize("write", ALL_WRITERS)
@settings(max_examples=12)
@given(endings=ENDINGS, pixels=st.booleans(), block=st.sampled_from([1, 600, 2**23]))
def test_every_format_gives_the_same_transitions(tmp_path_factory, write, endings, pixels, block):
    episodes = [played(*each, seed=seed, pixels=pixels) for seed, each in enumerate(endings)]
    write(folder := tmp_path_factory.mktemp("logs"), episodes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "BLOCK_BYTES", block)
        data = load_dataset(folder)
    assert transitions(data) == expected_transitions(episodes, write in formats.WRITERS)
    assert (len(data), data.format, data.problems) == (
        len(episodes),
        write.__name__.split("_")[0],
        [],
    )
    assert not np.c_[data.action, data.reward][data.is_first].any()


def test_formats_and_arrays_pool_and_share_one_fingerprint(tmp_path):
    episodes = [played(5, True), played(4, seed=1)]
    fingerprints = set()
    for write in formats.WRITERS:
        (folder := tmp_path / write.__name__).mkdir()
        write(folder, episodes)
        fingerprints.add(load_dataset(folder).fingerprint)
    as_gymnasium_gives_them = [
        {"obs": e.observations, "action": e.actions.tolist(), "reward": e.rewards}
        | {"terminated": e.at_end(e.terminated)}
        for e in episodes
    ]
    as_one_table = formats.table(episodes, timeouts=lambda e: e.at_end(not e.terminated))
    as_one_table["observations"] = np.concatenate([e.observations for e in episodes])
    assert fingerprints == {
        load_dataset(x).fingerprint for x in (as_gymnasium_gives_them, as_one_table)
    }
    pooled = load_dataset([tmp_path, as_one_table])
    assert transitions(pooled) == expected_transitions(episodes) * (len(formats.WRITERS) + 1)


@given(st.lists(st.integers(2, 9), min_size=1, max_size=5), st.sets(st.integers(0, 4)))
def test_counting_episodes_load_and_save_row_for_row(tmp_path_factory, lengths, terminal):
    folder = write_episodes(tmp_path_factory.mktemp("logs"), lengths, terminal, side=4)
    data = load_dataset(folder, proprio=["count"])
    assert data.fingerprint == counting_episodes(lengths, terminal, side=4).fingerprint
    assert np.flatnonzero(data.is_last).tolist() == (np.cumsum(lengths) - 1).tolist()
    save_dataset(data, folder / "again")
    assert load_dataset(folder / "again", proprio="all").fingerprint == data.fingerprint
    with pytest.raises(MbrlError, match="exists"):
        save_dataset(data, folder / "again")


def test_minari_jpegs_are_decoded(tmp_path):
    shades = np.array([0, 90, 200], np.uint8)[:, None, None, None] * np.ones((32, 40, 3), np.uint8)
    shades[1, :16] = 20
    formats.minari(tmp_path, [played(2)._replace(observations=shades)], jpeg=True)
    np.testing.assert_allclose(load_dataset(tmp_path).observation["image"], shades, atol=2)


def test_pixels_state_or_both(tmp_path):
    folder = write_episodes(tmp_path, [4], side=4)
    for options, keys in [
        ({}, ["image"]),
        ({"pixels": False}, ["count"]),
        ({"proprio": ["count"]}, ["image", "count"]),
    ]:
        assert list(load_dataset(folder, **options).observation) == keys


def test_a_time_limit_cuts_a_flat_table_and_clears_its_terminals():
    episodes = [played(4, True, pixels=False), played(2, True, seed=1, pixels=False)] * 2
    arrays = formats.table(episodes)
    limited = [e._replace(terminated=len(e.rewards) < 4) for e in episodes]
    assert transitions(load_dataset(arrays, time_limit=4)) == expected_transitions(limited, False)
    arrays["terminals"][3] = False
    assert transitions(load_dataset(arrays, time_limit=4)) == expected_transitions(limited, False)


def test_a_convention_or_a_shift_puts_misplaced_rows_right():
    e = played(6)
    rows = formats.led_to(e)
    early = {key: np.roll(rows[key], -1, 0) for key in ("action", "reward")}
    right = expected_transitions([e])
    image = {"image": e.observations}
    assert transitions(load_dataset(image | early, convention="taken_at")) == right
    shifted = image | rows | {"action": early["action"]}
    assert transitions(load_dataset(shifted, action_shift=1)) == right
    late = image | rows | {"action": np.roll(rows["action"], 1, 0)}
    with pytest.warns(UserWarning, match="has an action in its first row"):
        assert transitions(load_dataset(late)) != right
    assert transitions(load_dataset(late, action_shift=-1))[:-1] == right[:-1]


SAMPLE_FACTS = {
    "walker_dreamer": ("dreamer", 3, 1500, 138.4472, 0),
    "metaworld_dreamer": ("dreamer", 2, 300, 1567.5477, 0),
    "metaworld_drqv2": ("drqv2", 2, 200, 2941.0499, 0),
    "maze_d4rl": ("d4rl", 137, 9999, 815, 136),
    "fetch_d4rl": ("d4rl", 3, 150, -139, 3),
    "cartpole_d3rlpy": ("d3rlpy", 1582, 99_732, 99_732, 1448),
    "door_minari": ("minari", 25, 6729, 20_070.3308, 0),
}


@pytest.mark.parametrize("name", SAMPLE_FACTS)
def test_real_samples_audit_to_their_known_facts_and_train(samples, quick, name):
    from mbrl.auditing.report import audit

    files = [
        path for path in (samples / name).rglob("*") if path.suffix in (".npz", ".h5", ".hdf5")
    ]
    keys = ("format", "episodes", "transitions", "reward_sum", "terminals")
    for path in (samples / name, files):
        summary = audit(path).summary()
        assert [summary[key] for key in keys] == pytest.approx(SAMPLE_FACTS[name], abs=1e-3)
    experiment = "offline_dv2_walker" if summary["actions"]["discrete"] else "lompo_walker"
    result = mbrl.run(experiment, **quick | {"data.path": files[0]})
    assert result["dataset"]["transitions"] == audit(files[0]).summary()["transitions"]
