"""Each adapter against its own library, and what is said when a suite or task is not there."""

import re
import sys
import tomllib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image

import mbrl
from mbrl.config import compose_experiment, resolve
from mbrl.envs import installing
from mbrl.envs.adapter import Adapter, Outcome
from mbrl.envs.installing import ROOT, MissingSuite
from mbrl.envs.names import env_factory, name_of
from mbrl.envs.spaces import describe
from mbrl.errors import MbrlError
from mbrl.recipes import Recipe
from mbrl.resources import CONFIGS
from tests.envs.suites import opened, stand_in

COWORLD_TASKS = (
    *("button_press", "button_press_topdown", "door_close"),
    *("drawer_close", "handle_press", "window_close"),
)


def first_seed(seed):
    """What an adapter passes to its simulator, after `reset(seed=seed)`."""
    return int(np.random.default_rng(seed).integers(2**32))


def sampled_actions(env, count):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


class Flicker(Adapter):
    """It succeeds at its second frame alone, and dies at its fifth."""

    def _begin(self, seed):
        self.frames = 0

    def _advance(self, action):
        self.frames += 1
        return Outcome(self.frames, self.frames == 5, info={"success": self.frames == 2})

    def _frame(self):
        return np.zeros((8, 8, 3))


def test_a_repeat_sums_rewards_keeps_any_success_and_stops_at_a_death():
    space = gymnasium.spaces.Discrete(1)
    env = Flicker(space, image_size=8, pixels_only=True, max_steps=2, action_repeat=3)
    env.reset(seed=0)
    assert env.step(0)[1:] == (1 + 2 + 3, False, False, {"success": 1})
    assert env.step(0)[1:] == (4 + 5, True, False, {"success": 0})


@pytest.mark.metaworld
@pytest.mark.parametrize("task", [*COWORLD_TASKS, "lompo_door", "lompo_drawer"])
def test_meta_worlds_expert_succeeds_and_lompos_tasks_pay_for_that_alone(task):
    with opened(f"metaworld_{task}", action_repeat=1) as env:
        act, steps = env.expert(), [env.reset(seed=0)]
        for _ in range(150):
            steps.append(env.step(act(steps[-1][0])))
    rewards, successes = zip(*((step[1], step[4]["success"]) for step in steps[1:]), strict=True)
    assert (successes[0], max(successes)) == (0, 1)
    assert (rewards == successes) == task.startswith("lompo")


@pytest.mark.metaworld
def test_meta_worlds_first_observation_shows_this_episodes_object_and_goal():
    with opened("metaworld_drawer_open") as env:
        for seed in range(3):
            first, second = env.reset(seed=seed)[0]["state"], env.step(np.zeros(4))[0]["state"]
            np.testing.assert_allclose(first[4:7], second[4:7], atol=1e-3)
            assert second[-3] == pytest.approx(first[4])  # The goal is straight out from it.


def test_robodesk_has_the_librarys_rewards_and_with_the_stock_look_its_frames(monkeypatch):
    with opened("robodesk_open_drawer", image_size=64, look="stock") as env:
        monkeypatch.setattr(Image, "ANTIALIAS", Image.Resampling.LANCZOS, raising=False)
        stock = sys.modules["robodesk"].RoboDesk("open_drawer")
        np.random.seed(first_seed(0))
        stock.reset(), env.reset(seed=0)
        (action,) = sampled_actions(env, 1)
        theirs, ours = stock.step(action), env.step(action)
        stock.physics.free()
    assert ours[1] == theirs[1] > 0
    assert np.abs(ours[0]["image"].astype(int) - theirs[0]["image"]).mean() < 0.5


def test_robodesks_success_is_the_tasks_own():
    with opened("robodesk_open_slide", reward="sparse") as env:
        env.reset(seed=0)
        assert env.step(np.zeros(5))[1] == 0
        env.physics.named.data.qpos["slide_joint"] = 0.58
        _, reward, *_, info = env.step(np.zeros(5))
        assert reward == info["success"] == 1


def test_the_pen_is_gymnasium_robotics_own():
    with (
        opened("adroit_pen", flat_state=True) as env,
        gymnasium.make("AdroitHandPen-v1") as stock,
    ):
        stock.reset(seed=first_seed(0)), env.reset(seed=0)
        for action in sampled_actions(env, 5):
            theirs, ours = stock.step(action), env.step(action)
            np.testing.assert_array_equal(ours[0]["state"], theirs[0].astype(np.float32))
            assert (ours[1], ours[4]["success"]) == (theirs[1], theirs[4]["success"])


@pytest.mark.parametrize("name", ["adroit_pen", "robodesk_push_green"])
def test_a_recorded_state_gives_back_its_frame_and_its_next_step(name):
    with opened(name, image_size=48) as env:
        env.reset(seed=0)
        actions = sampled_actions(env, 4)
        *_, before, after = map(env.step, actions)
        env.reset(seed=1)
        frame = env.observe_state(before[4]["physics"])["image"]
        assert np.abs(frame.astype(int) - before[0]["image"]).mean() < 1
        again = env.step(actions[-1])
        np.testing.assert_allclose(again[4]["physics"], after[4]["physics"], atol=1e-3)


def test_atari_is_gymnasiums_preprocessing_of_the_registered_game():
    with opened("atari_boxing") as env:
        game = gymnasium.make("ALE/Boxing-v5", frameskip=1, full_action_space=True)
        stock = gymnasium.wrappers.AtariPreprocessing(game, screen_size=64, grayscale_newaxis=True)
        stock.reset(seed=first_seed(0)), env.reset(seed=0)
        for action in sampled_actions(env, 100):
            theirs, ours = stock.step(action), env.step(action)
            np.testing.assert_array_equal(ours[0]["image"], theirs[0])
            assert ours[1] == theirs[1]


def test_crafter_repeats_a_whole_life_and_noreward_only_hides_the_reward():
    lives = []
    for task in ("reward", "noreward"):
        with opened(f"crafter_{task}", world_size=32) as env:
            env.reset(seed=0)
            lives.append(life := [])
            for action in sampled_actions(env, 1000):
                life.append(env.step(action))
                if life[-1][2]:
                    break
                if task == "noreward":
                    env.render()
    for paid, unpaid in zip(*lives, strict=True):
        assert data_equivalence((paid[0], paid[4]), (unpaid[0], unpaid[4]), exact=True)
        assert (paid[1], unpaid[1]) == (paid[4]["task_reward"], 0)
    assert sum(value for key, value in lives[0][-1][4].items() if "achievement" in key) > 0


def test_which_creature_crafter_removes_does_not_depend_on_the_order_of_a_set():
    removed = []
    with opened("crafter_reward", world_size=24) as env:
        for order in (1, -1):
            env.reset(seed=0)
            world, cow = env._game._world, sys.modules["crafter"].objects.Cow
            herd = [cow(world, (x, 0)) for x in range(12) if world[x, 0][1] is None][:6]
            for each in herd:
                world.add(each)
            while not any(each.removed for each in herd):
                env._game._balance_chunk((0, 12, 0, 12), herd[::order])
            removed.append([each.removed for each in herd])
    assert removed[0] == removed[1]


def test_softgym_holds_out_variations_and_leaves_numpys_generator_alone():
    np.random.seed(0)
    starts = []
    for held_out in (False, True):
        with opened("softgym_PassWater", held_out=held_out, options={"num_variations": 10}) as env:
            starts.append({env.reset(seed=seed)[0]["state"].tobytes() for seed in range(60)})
    assert (len(starts[0]), len(starts[1]), len(starts[0] | starts[1])) == (8, 2, 10)
    assert np.random.random() == np.random.RandomState(0).random()


def test_drq_trains_and_is_scored_on_softgyms_stand_in(tmp_path):
    with stand_in("softgym"):
        result = mbrl.run("drq_softgym", preset="smoke", env={"max_steps": 10}, run_dir=tmp_path)
    assert "info_normalized_performance_final" in result["evaluation"]


def test_dmlab_finds_a_dmlab_30_level_and_repeats_actions():
    with opened("dmlab_rooms_collect_good_objects_train") as env:
        env.reset(seed=0)
        assert [env.step(choice)[1] for choice in (0, 1, 4, 6)] == [4, -4, 0, 4]


@pytest.mark.parametrize(
    ("name", "module", "command"),
    [
        ("adroit_pen", "gymnasium_robotics", r"-m pip install -e .*\[adroit\]"),
        ("atari_pong", "ale_py", r"-m pip install -e .*\[atari\]"),
        ("atari_pong", "cv2", r"-m pip install -e .*\[atari\]"),
        ("crafter_reward", "crafter", r"-m pip install -e .*\[crafter\]"),
        ("robodesk_stack", "robodesk", r"-m pip install -e .*\[robodesk\].* --no-deps robodesk"),
        ("metaworld_reach", "metaworld", r"prepare\.py --metaworld"),
        ("softgym_ClothFold", "softgym", "git clone .*softgym"),
        ("dmlab_lt_chasm", "deepmind_lab", "git clone .*lab"),
        ("robel_DClawTurnFixed", "robel", "-m pip install robel"),
        ("walker_walk", "dm_control", "-m pip install --no-deps dm_control"),
    ],
)
def test_a_missing_suite_gives_the_command_that_installs_it(name, module, command, monkeypatch):
    monkeypatch.setattr(installing, "find_spec", lambda each: None if each == module else True)
    with pytest.raises(MissingSuite, match=f"no module {module}. Run: .*{command}") as caught:
        env_factory(name)()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"\[(\w+)\]", str(caught.value))) <= set(extras["optional-dependencies"])


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        pytest.param("metaworld_drawer-open-v3", "drawer_open", marks=pytest.mark.metaworld),
        ("robodesk_push_gren", "push_green"),
        ("atari_mspacman", "ms_pacman"),
        ("crafter_no_reward", "noreward"),
        ("distracting_walker_wlk", "walk"),
        ("softgym_RopeFlaten", "RopeFlatten"),
        ("dmlab_seekavoid_arena", "seekavoid_arena_01"),
        ("robel_DClawScrew", "DClawScrewFixed"),
        ("metawrld_reach", "metaworld"),
    ],
)
def test_an_unknown_task_lists_the_nearest_names(name, nearest):
    with pytest.raises(MbrlError, match=rf"Unknown .*nearest of \d+: {nearest}\b"), opened(name):
        pass


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("rope", "start", "end"), ("walker_walk", "action_repeat", 0), ("Pong-v0", "max_steps", "x")],
)
def test_a_names_settings_are_checked_as_a_configs_are(name, key, value):
    with pytest.raises(MbrlError, match=f"{name} setting {key}={value} is not valid"):
        env_factory(name, **{key: value})


@pytest.mark.parametrize(
    "path",
    sorted(set((CONFIGS / "env").iterdir()) - {CONFIGS / "env" / "family.yaml"}),
    ids=lambda path: path.stem,
)
def test_a_configs_name_leads_back_to_its_environment(path):
    given = {"env": path.stem} | ({"env.id": "CartPole-v1"} if path.stem == "gym" else {})
    config = resolve(*compose_experiment("lompo_walker", given | {"preset": "paper"}))["env"]
    if config is not None:
        make_env = env_factory(name_of(config))
        assert f"{make_env.func.__module__}.{make_env.func.__name__}" == config["_target_"]
        assert make_env.args == tuple(config[k] for k in ("id", "domain", "task") if k in config)
        recipe = Recipe.named("env", config)
        if path.stem != "mountain_car":  # A Gymnasium id has no settings of ours.
            named = describe(make_env)[1]
            for key in named.keys() & {"action_repeat", "max_steps", "look", "camera"}:
                assert recipe.settings.get(key, named[key]) == named[key], key


@pytest.mark.metaworld
@pytest.mark.parametrize(
    ("task", "steps", "repeat"), [("lompo_drawer", 100, 2), ("drawer_open", 500, 1)]
)
def test_a_meta_world_task_has_its_own_length_and_repeat(task, steps, repeat):
    with opened(f"metaworld_{task}") as env:
        assert (env.max_steps, env.action_repeat) == (steps, repeat)
