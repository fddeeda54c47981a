import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mbrl.errors import MbrlError
from mbrl.replay.mixing import TaskSampler, policy_replaying, reward_relabelling
from mbrl.replay.task_rings import TaskRings
from mbrl.types import Transitions
from tests.tasks import Counting, counting_logs


@given(st.integers(2, 5), st.integers(0, 99))
def test_relabelling_takes_early_tries_from_other_tasks_and_pays_them_as_its_own(tries, seed):
    torch.manual_seed(seed)
    sampler = TaskSampler(data := counting_logs(tries=tries))
    before = data.map(np.copy)
    batch, numbers = sampler.sample(200, reward_relabelling(sampler, Counting()))
    np.testing.assert_array_equal(sampler.tasks[numbers], batch.task)
    is_own = batch.state[..., 1] == batch.task
    assert (is_own == (np.arange(3 * tries) >= 3 * (tries // 2))).all()
    assert len(set(zip(batch.task[:, 0], batch.state[:, 0, 1], strict=True))) == 6
    np.testing.assert_array_equal(batch.reward, 100 * batch.task + batch.reached[..., 0])
    np.testing.assert_array_equal(batch.ends_value, batch.reached[..., 0] == batch.task)
    assert all(map(np.array_equal, data, before, strict=True))


def test_a_share_of_a_batch_is_mixed_and_a_cap_keeps_each_tasks_first_trajectories():
    data = counting_logs(each=4)
    sampler = TaskSampler(data, most=1)
    batch, _ = sampler.sample(100, reward_relabelling(sampler, Counting()), share=0.25)
    assert (batch.state[:, 0, 1] != batch.task[:, 0]).sum() == 25
    assert set(batch.action[:, -1, 0]) == set(data.action[::4, -1, 0])
    assert len(np.unique(sampler.sample(100, tasks=1)[1])) == 1


def test_replaying_takes_early_tries_that_others_made_in_the_same_task():
    sampler, replayed = TaskSampler(counting_logs()), counting_logs([0, 3, 2, 1])
    replayed.action[:] = 0.5
    batch, _ = sampler.sample(50, policy_replaying(sampler, TaskSampler(replayed)))
    assert ((batch.action[..., 0] == 0.5) == (np.arange(6) < 3)).all()
    assert (batch.state[..., 1] == batch.task).all()
    with pytest.raises(MbrlError, match=r"nothing for the task \[3"):
        policy_replaying(sampler, TaskSampler(counting_logs([1, 2])))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 7)), max_size=6))
def test_each_task_is_sampled_from_its_own_newest_transitions(additions):
    rings, kept = TaskRings(3, 5, 1, 1, torch.device("cpu")), [[], [], []]
    for task, count in [(0, 1), (1, 1), (2, 1), *additions]:
        mark = 100 * task + len(kept[task]) + torch.arange(float(count))[None]
        rings.add(
            [task], Transitions(mark[..., None], mark[..., None], mark, mark[..., None], mark)
        )
        kept[task] += mark[0].tolist()
    restored = TaskRings(3, 5, 1, 1, torch.device("cpu"))
    restored.load_state_dict(rings.state_dict())
    batch = restored.sample(torch.tensor([2, 0, 1, 2]), 200)
    assert [set(row) for row in batch.reward.tolist()] == [set(kept[n][-5:]) for n in (2, 0, 1, 2)]
    assert all(torch.equal(column.view(4, 200), batch.reward) for column in batch)
