import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbrl.agents.lompo import LOMPO
from mbrl.errors import MbrlError
from mbrl.methods.lompo import lompo
from mbrl.training.model_stages import PADDED_ROWS_PER_GROUP, _group_episodes
from tests.counting import counting_episodes
from tests.parts import CountingModel


def stages_for(**settings):
    data = counting_episodes([4, 4, 4], side=1)
    agent = LOMPO(1, 2, width=4, horizon=2)
    sizes = {"model_updates": 0, "batch_size": 2, "window": 3, "updates_per_round": 2}
    return lompo(data, CountingModel(data.shapes), agent, **sizes | settings)


@pytest.mark.parametrize(
    ("refresh", "imagined"), [(True, [24, 24, 36, 36, 48]), (False, [24, 24, 24, 24, 24])]
)
def test_each_round_encodes_the_next_episode_and_adds_one_rollout(refresh, imagined):
    encode, train = stages_for(prefill=20, imagined_capacity=99, refresh_rollouts=refresh)
    encode.step(0)
    sizes, newest = [], []
    for update in range(5):
        train.step(update)
        sizes.append(len(train.replay.imagined))
        newest.append(train.replay.real.contents().next_state[-1].item())
    assert sizes == imagined
    assert newest == [11, 11, 3, 3, 7]


@pytest.mark.parametrize(("prefill", "capacity"), [(5, 9), (50, 50)])
def test_the_imagined_ring_holds_the_dataset_or_the_prefill(prefill, capacity):
    assert stages_for(prefill=prefill)[-1].replay.imagined.capacity == capacity


def test_a_prefill_that_could_never_finish_is_refused():
    with pytest.raises(MbrlError, match=r"prefill \(50\) is more than imagined_capacity \(10\)"):
        stages_for(prefill=50, imagined_capacity=10)


@given(st.lists(st.integers(2, 50_000), min_size=1, max_size=30))
def test_encoding_groups_cover_each_episode_in_order_within_the_budget(lengths):
    groups = _group_episodes(np.array(lengths))
    assert [episode for group in groups for episode in group] == list(range(len(lengths)))
    for group in groups:
        padded = len(group) * max(lengths[episode] for episode in group)
        assert len(group) == 1 or padded <= PADDED_ROWS_PER_GROUP
