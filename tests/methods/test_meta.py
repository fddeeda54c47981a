import copy
import shutil

import numpy as np
import pytest
import torch

import mbrl
from mbrl.agents.sac import SAC
from mbrl.collecting.trials import uniformly
from mbrl.data.trajectories import from_episodes, to_episodes
from mbrl.envs.families.locomotion import AntSemiCircle
from mbrl.envs.families.point import SemiCircle
from mbrl.errors import MbrlError
from mbrl.methods.task_learners import sac_mer
from mbrl.methods.task_logs import paid_by
from mbrl.training.loop import Loop
from mbrl.training.task_buffers import Rounds, TaskBuffers, exploring
from mbrl.types import Transitions
from tests.tasks import counting_logs, write_as_borel_does

QUICK = {"preset": "smoke", "device": "cpu", "logging.video_every": 0, "evaluation.episodes": 0}
CPU, ROUNDS = (
    torch.device("cpu"),
    Rounds(random_trajectories=2, trajectories=1, updates=4, batch_size=8),
)


def run(experiment, run_dir, **settings):
    return mbrl.run(experiment, **QUICK | settings, run_dir=run_dir)


@pytest.fixture(scope="module")
def semicircle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("semicircle")
    settings = {"evaluation.episodes": 6, "logging.video_every": 1000}
    return folder, run("borel_semicircle", folder, **settings, env={"horizon": 20})


def test_a_run_reports_each_try_its_data_and_the_references(semicircle):
    folder, result = semicircle
    score, data = result["evaluation"], mbrl.load_dataset(folder / "dataset")
    assert [stage["name"] for stage in result["stages"]] == ["collect", "world_model", "agent"]
    assert score["try_1_return"] + score["try_2_return"] == pytest.approx(score["return_mean"])
    assert (
        score["references"]["oracle"]["return_mean"]
        > score["references"]["thompson"]["return_mean"]
    )
    assert not np.isin(np.float32(score["tasks"]), data.extras["task"]).any()
    assert (len(data), result["dataset"]["tasks"]) == (4 * (3 + 2 * 2), 4)
    assert result["dataset"]["return_mean"] == pytest.approx(data.returns.mean())
    assert result["dataset"]["success_rate"] == (data.returns > 0).mean() > 0
    plots = {path.name.rpartition("_")[0] for path in (folder / "videos").glob("*.png")}
    names = ("rewards", "paths", "beliefs", "predicted_rewards")
    assert plots == {f"final_evaluation_{name}" for name in names}


def test_the_saved_dataset_trains_to_the_same_model_and_agent(semicircle, tmp_path):
    folder, _ = semicircle
    run("borel_semicircle", tmp_path, env={"horizon": 20}, data={"path": folder / "dataset"})
    env, actions = SemiCircle(horizon=20), []
    for policy in map(mbrl.load_policy, (folder, tmp_path)):
        observation, reward = env.reset(seed=0)[0], 0
        for _ in range(25):
            observation, reward, *_ = env.step(action := policy.act(observation, reward))
        actions.append(action)
    np.testing.assert_array_equal(*actions)


@pytest.mark.parametrize(
    "settings", [{"env.horizon": 20}, {"env": "none", "method.mixing": "none"}]
)
def test_the_originals_folders_train_with_or_without_a_family(semicircle, tmp_path, settings):
    data = from_episodes(mbrl.load_dataset(semicircle[0] / "dataset"))
    for number, goal in enumerate(np.unique(data.task, axis=0)):
        name = f"seed_{number}_goal_{goal[0]:.3f}_{goal[1]:.3f}"
        write_as_borel_does(data.take((data.task == goal).all(1)), tmp_path / "logs" / name)
    result = run("borel_semicircle", tmp_path / "run", **settings, data={"path": tmp_path / "logs"})
    assert (result["dataset"]["tasks"], result["dataset"]["problems"]) == (4, [])


@pytest.mark.parametrize(
    ("experiment", "stop"),
    [
        *(("borel_escape_room", step) for step in (7, 22, 30, 50)),
        ("borel_gridworld", 14),
        ("sac_mer_semicircle", 14),
        ("dqn_gridworld", 14),
    ],
)
def test_a_run_resumes_exactly_in_every_stage(experiment, stop, tmp_path, monkeypatch):
    settings = {"schedule.checkpoint_every": 7 if stop != 22 else 2}
    whole, save = run(experiment, tmp_path / "whole", **settings), Loop._start_saving

    def save_and_stop(loop):
        save(loop)
        if loop.step >= stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_start_saving", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            run(experiment, tmp_path / "cut", **settings)
    resumed = run(experiment, tmp_path / "cut", **settings)
    assert all(resumed[key] == whole[key] for key in ("weights_sha256", "dataset"))


def test_each_task_is_replayed_by_the_other_tasks_collectors(tmp_path, monkeypatch):
    def own_number(agent, state):
        return torch.arange(agent.members)[:, None, None].expand_as(state) / 10

    monkeypatch.setattr(SAC, "explore", own_number)
    run("borel_escape_room", tmp_path / "run")
    for number, folder in enumerate(sorted((tmp_path / "run" / "replayed").iterdir())):
        players = set((10 * np.load(folder / "actions.npy")).round().ravel())
        assert players == {0, 1, 2, 3} - {number}
    assert number == 3
    paths = {
        "data.path": tmp_path / "run" / "dataset",
        "method.replayed": tmp_path / "run" / "replayed",
    }
    assert run("borel_escape_room", tmp_path / "again", **paths)["dataset"]["tasks"] == 4


def test_the_ant_learns_from_distances_but_its_logs_hold_the_sparse_reward():
    family = AntSemiCircle(horizon=3, training_tasks=2)
    buffers = TaskBuffers(family, family.tasks_for_training(), 12, CPU, end_at_goal=True)
    steps, _ = buffers.collect([0, 1], 2, uniformly)
    data = buffers.trajectories(1)
    effort = 0.1 * np.square(data.action).sum(2)
    np.testing.assert_allclose(data.reward, -effort)
    dense = steps.reward[1].view(2, 6).numpy()
    gap = np.abs(data.reached[..., :2] - data.task[0]).sum(2)
    np.testing.assert_allclose(dense, -gap - effort, rtol=1e-6)
    np.testing.assert_array_equal(paid_by(family, data._replace(reward=dense)).reward, data.reward)


@pytest.mark.parametrize(
    ("experiment", "settings", "message"),
    [
        ("borel_wind", {"method.mixing": "relabel"}, "differ in dynamics.*policy replaying"),
        ("borel_gridworld", {"agent": "sac"}, "SAC cannot take 5 discrete"),
        ("borel_semicircle", {"env.tries": 1}, "two or more tasks and tries"),
        ("borel_semicircle", {"method.collectors.width": 0}, "method.collectors.width=0"),
        ("borel_semicircle", {"+method.collectors.wide": 1}, "Unknown key method.collectors.wide"),
        ("borel_semicircle", {"world_model.task_loss": "squared"}, "these tasks need 2"),
        ("borel_semicircle", {"data.path": "DATA"}, "2 tries of 20 steps.* 2 tries of 10"),
        ("borel_wind", {"data.path": "DATA", "env.horizon": 20}, "not those that Wind pays"),
        ("borel_wind", {"init_from": "RUN", "env.horizon": 20}, "fitted to SemiCircle.* has Wind"),
        ("borel_semicircle", {"init_from": "RUN"}, "fitted to 2 tries of 20 steps"),
        ("borel_gridworld", {"init_from": "RUN"}, "The model in .* is for"),
        ("borel_semicircle", {"env": "gym", "env.id": "Pendulum-v1"}, "needs tries at tasks"),
        ("borel_semicircle", {"agent": "drq"}, "cannot use DrQ as its agent"),
        ("borel_semicircle", {"env": "family"}, "env._target_ to a subclass"),
        (
            "borel_semicircle",
            {"world_model.reward_values": [5, 6], "world_model.reward_loss": "bernoulli"},
            "one reward is 0",
        ),
        ("borel_gridworld", {"world_model.reward_cells": [2, 2]}, "not its cells"),
        ("sac_mer_semicircle", {"schedule.agent_updates": 9}, "inside a round"),
        ("sac_mer_semicircle", {"method.current_updates": 9}, "a round has 8"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    semicircle, tmp_path, experiment, settings, message
):
    paths = {"RUN": semicircle[0], "DATA": semicircle[0] / "dataset"}
    with pytest.raises(MbrlError, match=message):
        run(experiment, tmp_path / "run", **{k: paths.get(str(v), v) for k, v in settings.items()})
    assert not (tmp_path / "run").exists()


def test_a_family_from_outside_the_package_trains(tmp_path):
    settings = {"env": "family", "env._target_": "tests.tasks.Counting", "evaluation.episodes": 2}
    result = run("borel_semicircle", tmp_path, **settings)
    (task, _), (total, _) = result["evaluation"]["tasks"], result["evaluation"]["returns"]
    assert total == 2 * (10 * 100 * task[0] + 55)


def test_no_task_in_the_data_is_used_for_evaluation(tmp_path):
    data = to_episodes([counting_logs(range(900), 1, horizon=10)], 900, discrete=False)
    settings = {"env": "family", "env._target_": "tests.tasks.Counting", "evaluation.episodes": 9}
    result = run("borel_semicircle", tmp_path / "run", **settings, data=data)
    assert np.min(result["evaluation"]["tasks"]) >= 900


def test_a_run_notices_that_part_of_its_dataset_is_gone(tmp_path):
    run("borel_wind", tmp_path)
    shutil.rmtree(next((tmp_path / "dataset").iterdir()))
    with pytest.raises(MbrlError, match="21 of the 28 trajectories"):
        run("borel_wind", tmp_path, schedule={"agent_updates": 30})


@pytest.mark.parametrize("experiment", ["dqn_gridworld", "sac_semicircle"])
def test_a_lone_collector_learns_its_task(experiment, tmp_path):
    settings = {"preset": "compact", "evaluation.episodes": 1, "schedule.agent_updates": 1500}
    score = run(experiment, tmp_path, **settings)["evaluation"]
    assert score["return_mean"] >= 0.8 * score["references"]["oracle"]["return_mean"]


def mer_stage(agent, **settings):
    family = SemiCircle(horizon=5, training_tasks=6)
    (stage,) = sac_mer(lambda: family, agent, 0, agent_updates=12, rounds=ROUNDS, **settings)
    return stage


def test_with_a_full_step_and_no_current_updates_mer_is_plain_multi_task_sac():
    plain = SAC(2, 2, width=8)
    stage = mer_stage(agent := copy.deepcopy(plain), reptile_rate=1.0, current_updates=0)
    torch.manual_seed(1)
    for update in range(12):
        stage.step(update)

    torch.manual_seed(1)
    buffers = TaskBuffers(
        stage.family, stage.family.tasks_for_training(), 999, CPU, end_at_goal=True
    )
    buffers.collect(range(6), 2, uniformly)
    for plan in map(stage.plan, range(3)):
        buffers.collect(plan.played, 1, exploring(plain, CPU))
        for _ in range(4):
            batch = buffers.rings.sample(plan.replayed, 8)
            plain.update(Transitions(*(column.flatten(0, 1) for column in batch)))
    assert all(map(torch.equal, agent.parameters(), plain.parameters(), strict=True))


def test_the_reptile_step_keeps_a_share_of_every_networks_change_but_not_the_temperatures():
    first = SAC(2, 2, width=8)
    agents = {rate: copy.deepcopy(first) for rate in (0.3, 1.0)}
    for rate, agent in agents.items():
        stage = mer_stage(agent, reptile_rate=rate, current_updates=2)
        torch.manual_seed(1)
        for update in range(4):
            stage.step(update)
    for name, start in first.named_parameters():
        kept, whole = (agent.get_parameter(name) - start for agent in agents.values())
        assert whole.abs().max() > 0
        share = 1 if name == "log_temperature" else 0.3
        torch.testing.assert_close(kept, share * whole, atol=2e-7, rtol=0)


def test_current_updates_see_only_what_their_round_played(monkeypatch):
    stage, batches = mer_stage(SAC(2, 2, width=8), current_updates=1, played_tasks=2), []
    monkeypatch.setattr(stage.agent, "update", lambda batch: batches.append(batch) or {})
    for update in range(8):
        stage.step(update)
    (place,) = stage.plan(1).current_updates
    assert [len(x.state) for x in batches[4:]] == [8 * (2 if n == place else 16) for n in range(4)]
    rings = (stage.buffers.rings.rings[task] for task in stage.plan(1).played)
    newest = torch.cat([ring.contents().state[-10:] for ring in rings])
    assert torch.isin(batches[4 + place].state, newest).all()
