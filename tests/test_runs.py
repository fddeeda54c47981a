import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from filelock import FileLock
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mbrl
from mbrl.errors import MbrlError, NonFiniteError
from mbrl.runtime.checkpoints import list_checkpoints, load_latest
from mbrl.runtime.fingerprint import weights_sha256
from mbrl.training.latent_stages import TrainOnLatentReplay
from mbrl.training.model_stages import FitWorldModel
from tests.counting import write_episodes


def train(base, **overrides):
    return mbrl.run("lompo_walker", **base | overrides)


def digest(base, **overrides):
    return train(base, **overrides)["weights_sha256"]


def crash_in(patch, stage, at):
    step = stage.step
    patch.setattr(stage, "step", lambda self, update: 1 / (update - at) and step(self, update))


@pytest.fixture(scope="module")
def walker_run(tmp_path_factory):
    evaluation = {"every": 20, "periodic_episodes": 1}
    run_dir = tmp_path_factory.mktemp("walker")
    return train({}, preset="smoke", run_dir=run_dir, evaluation=evaluation), run_dir


def test_a_finished_run_holds_its_result_config_and_metrics(walker_run):
    result, run_dir = walker_run
    assert json.loads((run_dir / "result.json").read_text()) == result
    assert (result["experiment"], result["preset"], result["seed"]) == ("lompo_walker", "smoke", 0)
    assert {"torch", "mujoco", "gl_backend"} <= set(result["versions"])
    assert (result["dataset"]["episodes"], result["dataset"]["transitions"]) == (2, 1000)
    stages = [(stage["name"], stage["updates"]) for stage in result["stages"]]
    assert stages == [("world_model", 20), ("encode", 1), ("agent", 20)]
    assert result["evaluation"]["returns"] == [result["evaluation"]["return_mean"]]
    assert yaml.safe_load((run_dir / "config.yaml").read_text())["world_model"]["depth"] == 4
    assert len(list_checkpoints(run_dir)) == 2

    lines = map(json.loads, (run_dir / "metrics.jsonl").read_text().splitlines())
    last = {line["stage"]: line for line in lines}
    assert {"image_loss", "kl_loss", "model_grad_norm", "model_weight_norm"} < set(
        last["world_model"]
    )
    assert {"value", "penalty", "actor_grad_norm", "critic_weight_norm"} < set(last["agent"])
    # The same policy, on other episodes: the final score is not one seen in training.
    assert last["evaluation"]["return_mean"] != last["final_evaluation"]["return_mean"]


def test_tensorboard_reads_the_scalars_and_gets_animated_videos(walker_run):
    events = EventAccumulator(str(walker_run[1])).Reload()
    assert [event.step for event in events.Scalars("agent/critic_loss")] == [31, 41]
    for name, size, frames in [("prediction", (384, 192), 50), ("final_evaluation", (70, 70), 501)]:
        event = events.Images(f"videos/{name}")[-1]
        gif = Image.open(io.BytesIO(event.encoded_image_string))
        assert gif.size == (event.width, event.height) == size
        assert gif.n_frames > 0.9 * frames  # Equal neighbours are merged.


def test_evaluation_and_logging_do_not_change_what_is_learned(walker_run, tmp_path):
    logging = {"video_every": 3, "every": 7}
    quiet = digest({}, preset="smoke", run_dir=tmp_path, env="none", logging=logging)
    assert quiet == walker_run[0]["weights_sha256"]


def test_a_loaded_policy_repeats_the_final_score(walker_run):
    from mbrl.envs.dmc import DMControl
    from mbrl.runtime.randomness import derive_seed
    from mbrl.training.evaluation import evaluate

    result, run_dir = walker_run
    policy = mbrl.load_policy(run_dir, result["device"])
    seed = derive_seed(0, "final evaluation")
    score = evaluate(policy, lambda: DMControl("walker", "walk", image_size=64), 1, seed)
    assert score.returns == result["evaluation"]["returns"]


def test_the_real_sample_trains(walker_sample, quick):
    dataset = train(quick, **{"data.path": walker_sample, "env": "walker_walk"})["dataset"]
    assert (dataset["transitions"], round(dataset["return_mean"], 3)) == (1500, 46.149)


@pytest.mark.parametrize(
    "overrides",
    [
        {"agent": {"penalty": "max_var", "cql_weight": 1, "noise_half_life": 5}},
        {"data.proprio": ["count"], "preset": "compact", "method.prefill": 100},
    ],
)
@pytest.mark.parametrize("stage", [FitWorldModel, TrainOnLatentReplay])
def test_a_crashed_run_resumes_bit_for_bit(quick, tmp_path, monkeypatch, stage, overrides):
    schedule = {"model_updates": 6, "agent_updates": 6, "checkpoint_every": 3, "batch_size": 4}
    base = (
        quick | overrides | {"schedule": schedule, "method.updates_per_round": 2, "device": "cpu"}
    )
    with monkeypatch.context() as patch:
        crash_in(patch, stage, at=4)
        with pytest.raises(ZeroDivisionError):
            train(base)
    with monkeypatch.context() as patch:
        crash_in(patch, stage, at=2)  # Starting over would reach this.
        resumed = digest(base, schedule=schedule | {"checkpoint_every": 5})
    assert resumed == digest(base, run_dir=tmp_path / "whole")
    assert resumed != digest(base, run_dir=tmp_path / "other", seed=1)


def test_a_longer_last_stage_carries_on_and_any_other_change_is_refused(quick, tmp_path):
    quick["device"] = "cpu"
    first = train(quick)
    assert train(quick, logging={"every": 3}) == first
    longer = {"schedule": {"agent_updates": 30}}
    assert digest(quick, **longer) == digest(quick, **longer, run_dir=tmp_path / "whole")
    with pytest.raises(MbrlError, match=r"schedule.agent_updates \(30 there, 20 here\)"):
        train(quick)
    with pytest.raises(MbrlError, match=r"world_model.depth \(4 there, 8 here\)"):
        train(quick, **longer, world_model={"depth": 8})
    assert (quick["run_dir"] / "result.json").exists()


def test_sac_resumes_in_the_middle_of_an_episode(tmp_path):
    def record(name, updates):
        settings = {"run_dir": tmp_path / name, "evaluation.episodes": 0, "device": "cpu"}
        result = mbrl.run(
            "sac_walker", preset="smoke", schedule={"agent_updates": updates}, **settings
        )
        return result["weights_sha256"]

    record("cut", 5)
    assert record("cut", 20) == record("whole", 20)
    cut, whole = (
        np.load(tmp_path / name / "recording.npz")["physics"] for name in ("cut", "whole")
    )
    assert cut.shape == (501, 18)
    np.testing.assert_array_equal(cut, whole)
    state = {"orientations": np.zeros(14), "height": 1.0, "velocity": np.zeros(9)}
    assert mbrl.load_policy(tmp_path / "cut").act(state).shape == (6,)


def test_data_that_changed_under_a_run_is_refused(quick, tmp_path):
    quick["data.path"] = shutil.copytree(quick["data.path"], tmp_path / "it's [mine], a=b")
    train(quick)
    (quick["data.path"] / "000.npz").unlink()
    with pytest.raises(MbrlError, match="dataset has changed"):
        train(quick)


def test_a_result_without_its_config_is_not_passed_off_as_this_runs(quick):
    quick["run_dir"].mkdir()
    (quick["run_dir"] / "result.json").write_text("{}")
    with pytest.raises(MbrlError, match=r"has results but no config\.yaml"):
        train(quick)


def test_an_agent_that_the_method_cannot_train_is_refused_at_the_start(quick):
    with pytest.raises(MbrlError, match="lompo cannot use SAC as its agent"):
        train(quick, agent="sac")


def test_a_folder_in_use_is_refused(quick):
    with FileLock(quick["run_dir"] / ".lock"), pytest.raises(MbrlError, match="in use"):
        train(quick)


def test_init_from_skips_the_model_and_learns_the_same_agent(quick, tmp_path):
    quick["device"], source = "cpu", quick["run_dir"]
    original = train(quick, world_model={"members": 2})
    reused = train(quick, init_from=source, run_dir=tmp_path / "reused")
    assert [stage["name"] for stage in reused["stages"]] == ["encode", "agent"]
    assert reused["weights_sha256"] == original["weights_sha256"]

    buffer = {"latent_buffer": source / "latent_buffer.h5"}
    loaded = train(quick, init_from=tmp_path / "reused", method=buffer, run_dir=tmp_path / "loaded")
    assert [stage["name"] for stage in loaded["stages"]] == ["agent"]
    assert loaded["weights_sha256"] == original["weights_sha256"]
    models = [mbrl.load_world_model(run_dir) for run_dir in (source, tmp_path / "loaded")]
    assert weights_sha256(models[0]) == weights_sha256(models[1])

    for overrides, cause in [
        ({"world_model.members": 3}, "world_model.members=3, but the model in .* has 2"),
        ({"data.proprio": ["count"]}, "The model in .* but the data has"),
        ({"init_from": tmp_path}, "is not a run"),
        ({"init_from": None, "schedule.model_updates": 0}, "untrained"),
        ({"init_from": None, "method": buffer}, "latent_buffer needs the model"),
    ]:
        with pytest.raises(MbrlError, match=cause):
            train(quick | {"init_from": source}, run_dir=tmp_path / "refused", **overrides)


def test_a_half_trained_model_is_not_reused(quick, tmp_path, monkeypatch):
    crash_in(monkeypatch, FitWorldModel, at=15)
    with pytest.raises(ZeroDivisionError):
        train(quick)
    with pytest.raises(MbrlError, match="only 10 of its 20 updates"):
        train(quick, init_from=quick["run_dir"], run_dir=tmp_path / "next")
    with pytest.raises(MbrlError, match="has not trained an agent"):
        mbrl.load_policy(quick["run_dir"])


def test_a_diverging_agent_is_stopped_with_finite_weights_saved(quick):
    with pytest.raises(NonFiniteError, match=r"stage agent: critic_\w+ is (inf|nan) at update \d"):
        train(quick, agent={"critic_learning_rate": 1e30})
    weights = load_latest(quick["run_dir"])["parts"]["agent"].values()
    assert all(weight.isfinite().all() for weight in weights if torch.is_tensor(weight))
    assert not (quick["run_dir"] / "result.json").exists()


@pytest.mark.parametrize("preset", ["smoke", "compact"])
@pytest.mark.parametrize("options", [{"side": 128}, {"channels": 1}])
def test_large_and_grey_images_train_and_act(quick, tmp_path, options, preset):
    quick["data.path"] = write_episodes(tmp_path / "logs", [9], **options)
    schedule = {"model_updates": 2, "agent_updates": 2, "batch_size": 2}
    train(quick, preset=preset, schedule=schedule, method={"prefill": 10})
    frame = mbrl.load_dataset(quick["data.path"]).observation["image"][0]
    assert np.abs(mbrl.load_policy(quick["run_dir"]).act({"image": frame[::-1]})).max() <= 1


@pytest.mark.parametrize(
    ("options", "overrides", "cause"),
    [
        ({}, {}, "actions have 2 dimensions, but the environment's have 6"),
        (
            {"actions": 6},
            {"env.image_size": 128},
            r"'image' has shape \(64, 64, 3\).*\(128, 128, 3\)",
        ),
        ({"actions": 6, "channels": 1}, {}, r"'image' has shape \(64, 64, 1\)"),
        ({"actions": 6, "side": 84}, {}, "64x64 or 128x128"),
        ({"actions": 6}, {"data.proprio": ["count"]}, "'count'.*missing"),
    ],
)
def test_data_that_does_not_fit_stops_before_a_folder_is_made(
    quick, tmp_path, options, overrides, cause
):
    quick["data.path"] = write_episodes(tmp_path / "logs", [5], **options)
    with pytest.raises(MbrlError, match=cause):
        train(quick, env="walker_walk", **overrides)
    assert not Path(quick["run_dir"]).exists()


def test_init_from_can_go_on_from_an_agent_too(quick, tmp_path):
    train(quick)
    both = {"world_model": quick["run_dir"], "agent": quick["run_dir"]}
    train(quick, init_from=both, run_dir=tmp_path / "next")
    assert load_latest(tmp_path / "next")["parts"]["agent"]["actor_optimizer.updates"] == 40
    for overrides, cause in [
        ({"init_from.agent": quick["run_dir"]}, "Give the same run"),
        ({"init_from": both, "agent.width": 8}, "not of this run's kind and size"),
        ({"init_from.source": quick["run_dir"]}, "lompo does not use init_from.source"),
    ]:
        with pytest.raises(MbrlError, match=cause):
            train(quick, **overrides, run_dir=tmp_path / "refused")
