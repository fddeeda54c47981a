"""Compiled and recorded updates learn as eager ones do.

Without a GPU, a stand-in for CUDA graphs replays the recorded operations on the recorded tensors.
As on a GPU, whatever an update does in Python then happens once and never again.
"""

from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import mbrl
from mbrl.errors import MbrlError
from mbrl.runtime import optimizer
from mbrl.runtime.launching import Speed
from tests.runs import logged

OFFLINE = [f"{x}_walker" for x in ("lompo", "offline_dv2", "calibrated", "drq_bc", "cql", "bc")]
ONLINE = ["drq_cartpole", "plan2explore_mountain_car", "borel_gridworld", "borel_wind"]
each_experiment = pytest.mark.parametrize("experiment", [*OFFLINE, *ONLINE])


class RecordedOperations(TorchDispatchMode):
    replays = 0

    def __init__(self):
        super().__init__()
        self.operations, self.has_just_run = [], True

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        # Aliases, because an operation in place may change a tensor's shape later.
        given, named = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs or {}))
        result = operation(*args, **kwargs or {})
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            kept = [x.detach() for x in tree_leaves(result) if torch.is_tensor(x)]
            self.operations.append((partial(operation, *given, **named), kept))
        return result

    @torch.no_grad()
    def replay(self):
        if self.has_just_run:  # Unlike a real capture, this one did the work.
            self.has_just_run = False
            return
        RecordedOperations.replays += 1
        for call, kept in self.operations:
            for old, new in zip(kept, filter(torch.is_tensor, tree_leaves(call())), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture
def stand_in_graphs(monkeypatch):
    @contextmanager
    def capture(graph, **_):
        with graph:
            yield

    for name in ("Stream", "current_stream", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("stream", "device"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedOperations)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(Speed, "check", lambda *_: None)
    monkeypatch.setattr(RecordedOperations, "replays", 0)


def train(experiment, quick, name, **settings):
    own_data = quick if experiment in OFFLINE else {"preset": "smoke", "evaluation.episodes": 0}
    if experiment in ONLINE[:2]:
        settings["++env.max_steps"] = 20
    settings |= {"run_dir": quick["run_dir"] / name, "logging.video_every": 0}
    return mbrl.run(experiment, **own_data | settings)


def assert_curves_match(one, other, tolerance):
    curves = [logged(run["run_dir"], lambda name: name.endswith("_loss")) for run in (one, other)]
    assert curves[0]
    assert curves[1] == pytest.approx(curves[0], rel=tolerance, abs=tolerance)


@each_experiment
@pytest.mark.usefixtures("stand_in_graphs")
def test_replayed_updates_end_with_the_same_weights(experiment, quick):
    same = {"device": "cpu", "precision": "float32"}
    eager = train(experiment, quick, "eager", **same)
    replayed = train(experiment, quick, "replayed", **same, speed={"cuda_graphs": True})
    assert RecordedOperations.replays >= 2
    assert replayed["weights_sha256"] == eager["weights_sha256"]
    assert_curves_match(eager, replayed, 0)


@pytest.mark.parametrize("experiment", ["offline_dv2_walker", "lompo_walker", "drq_bc_walker"])
def test_traced_updates_follow_the_eager_loss_curve(experiment, quick, monkeypatch):
    """With no code generation, which takes minutes. `-m learning` and a GPU test that too."""
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    same = {"device": "cpu", "precision": "float32"}
    same |= {} if "drq" in experiment else {"schedule.window": 2, "agent.horizon": 2}
    eager = train(experiment, quick, "eager", **same)
    assert_curves_match(
        eager, train(experiment, quick, "traced", **same, speed={"compile": True}), 1e-4
    )
    assert 0 < len(graphs) < 16


@pytest.mark.parametrize(
    "device",
    [pytest.param("cpu", marks=pytest.mark.learning), pytest.param("cuda", marks=pytest.mark.cuda)],
)
def test_compiled_updates_follow_the_eager_loss_curve(quick, monkeypatch, device):
    monkeypatch.setattr("torch._inductor.config.fallback_random", True)  # The same noise.
    same = {"device": device, "precision": "float32", "schedule.window": 3}
    eager = train("offline_dv2_walker", quick, "eager", **same)
    speed = {"compile": True, "cuda_graphs": device == "cuda"}
    assert_curves_match(
        eager, train("offline_dv2_walker", quick, "fast", **same, speed=speed), 0.02
    )


@pytest.mark.cuda
@each_experiment
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.02), ("auto", 0.1)])
def test_cuda_graphs_follow_the_eager_loss_curve(experiment, quick, precision, tolerance):
    same = {"device": "cuda", "precision": precision, "evaluation.every": 10}
    eager = train(experiment, quick, "eager", **same)
    speed = {"cuda_graphs": True, "background": True}
    assert_curves_match(eager, train(experiment, quick, "graphs", **same, speed=speed), tolerance)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_float16_follows_the_float32_loss_curve(quick, monkeypatch, device):
    monkeypatch.setattr(optimizer, "FIRST_LOSS_SCALE", 16.0)  # Finding it skips a few updates.
    same = {
        "device": device,
        "world_model.encoder": "patch",
        "world_model.decoder": "dense",
        "data.proprio": ["count"],
    }
    full, half = (
        train("lompo_walker", quick, x, **same, precision=x) for x in ("float32", "float16")
    )
    assert_curves_match(full, half, 0.15)
    scales = logged(half["run_dir"], lambda name: name.endswith("loss_scale"))
    assert {name.partition("_")[0] for _, name in scales} == {"model", "actor", "critic"}


def test_graphs_without_a_gpu_are_refused(quick):
    with pytest.raises(MbrlError, match="cuda_graphs needs a GPU"):
        mbrl.run("lompo_walker", **quick, device="cpu", speed={"cuda_graphs": True})
