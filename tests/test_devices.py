"""Updates must suit a GPU. All but the last tests show this without one."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import mbrl
from mbrl.agents.calibrated import Calibrated
from mbrl.agents.dqn import DQN
from mbrl.agents.dreamer_v2 import DreamerAgent
from mbrl.agents.drq import DrQ
from mbrl.agents.drq_v2 import DrQV2
from mbrl.agents.lompo import LOMPO
from mbrl.agents.sac import SAC
from mbrl.replay import windows as windows_module
from mbrl.replay.encoded import EncodedData
from mbrl.replay.stacks import sample_stretches
from mbrl.replay.windows import WindowSampler
from tests.counting import counting_episodes
from tests.parts import LIGHT, random_transitions, small_dreamer, small_model

DATA = counting_episodes([3, 9], terminal=[0])


def model_case(device, **settings):
    batch = WindowSampler(DATA, device).sample(2, 3)
    model = small_model(DATA.shapes, warmup_updates=2, decay_updates=9, **settings).to(device)
    return model, model.loss, (batch,)


def light_model_case(device):
    return model_case(device, **LIGHT, kl_balance=0.8)


def dreamer_model_case(device):
    schedules = {"free_nats": "linear(1, 0, 9)", "kl_balance": "exp(0.5, 0.8, 9)"}
    model = small_dreamer(DATA.shapes, standardise_vectors=True, **schedules).to(device)
    return model, model.loss, (WindowSampler(DATA, device).sample(2, 3),)


def imagination_case(device, discrete=False, **settings):
    model = small_dreamer(replace(DATA.shapes, discrete=discrete)).to(device)
    agent = DreamerAgent(model.state_size, model.shapes, width=8, horizon=2, **settings).to(device)
    agent.update = agent.update_in
    starts = EncodedData(WindowSampler(DATA, device), model).sample_starts(2, 3)
    return agent, agent.actor_loss, (model, starts)


def mixed_gradient_case(device):
    return imagination_case(device, actor_gradient="linear(1, 0, 9)", penalty_weight="auto")


def discrete_case(device):
    return imagination_case(device, discrete=True, penalty="log_prob_ens")


def lompo_case(device):
    agent = LOMPO(3, 2, width=8, cql_weight=1.0).to(device)
    batch = tree_map(lambda x: x.to(device), random_transitions(4))
    return agent, partial(agent.critic_loss, action=batch.action), (batch, 2)


def calibrated_case(device):
    agent = Calibrated(DATA.shapes, 3, width=8, clone_width=8, channels=2).to(device)
    agent.update = partial(agent.update, real_rows=2)
    batch = tree_map(lambda x: x.to(device), random_transitions(4))
    return agent, lambda b: agent.critic_loss(b, agent.actor_loss(b.next_state)[1]), (batch,)


def guard_case(device):
    guard = calibrated_case(device)[0].guard
    batch = sample_stretches(WindowSampler(DATA, device), 2, 3, 1)
    return (
        guard,
        lambda *x: [guard.loss(*x)],
        (batch.observation, batch.action),
    )


def sac_case(device):
    agent = SAC(3, 2, width=8).to(device)
    return agent, agent.critic_loss, (tree_map(lambda x: x.to(device), random_transitions(4)),)


def population_case(device, kind=SAC):
    agent = kind(3, 2, width=8, members=2, cql_weight=1.0).to(device)
    batch = tree_map(lambda x: x.unflatten(0, (2, 2)).to(device), random_transitions(4))
    return agent, agent.critic_loss if kind is SAC else agent.loss, (batch,)


def dqn_case(device):
    return population_case(device, DQN)


def stack_case(kind, device, **settings):
    agent = kind(DATA.shapes, channels=2, strides=(4, 4), width=8, **settings).to(device)
    agent.update = partial(agent.update, update=0)
    return agent, sample_stretches(WindowSampler(DATA, device), 2, 3, agent.return_steps)


def drq_case(device):
    agent, batch = stack_case(DrQ, device)
    return agent, lambda b: agent.critic_loss(b, agent.encoder.views(b.observation, 2)), (batch,)


def conservative_case(device):
    agent, batch = stack_case(DrQV2, device, value_weight=2.5, cql_weight=1.0)
    return agent, agent.critic_loss, (batch,)


each_update = pytest.mark.parametrize(
    "case",
    [
        model_case,
        light_model_case,
        dreamer_model_case,
        lompo_case,
        calibrated_case,
        guard_case,
        sac_case,
        population_case,
        dqn_case,
        imagination_case,
        mixed_gradient_case,
        discrete_case,
        drq_case,
        conservative_case,
    ],
)


class HostReads(TorchDispatchMode):
    """Records each operation whose result or shape the host would have to wait for."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten.index.Tensor:
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(
                operation.tags
            )
        if waits:
            self.seen.append(str(operation))
        return operation(*args, **kwargs or {})


@each_update
def test_sampling_and_updating_never_read_a_value_on_the_host(case):
    part, _, arguments = case("cpu")
    sampler = WindowSampler(DATA)
    with HostReads() as reads:
        sampler.sample(2, 3)
        sample_stretches(sampler, 2, 3, 3)
        metrics = part.update(*arguments)
        assert reads.seen == []
        next(iter(metrics.values())).item()
        assert len(reads.seen) == 1


@each_update
def test_a_loss_traces_as_one_graph(case):
    _, loss, arguments = case("cpu")
    torch.manual_seed(1)
    expected = loss(*arguments)
    torch.manual_seed(1)
    torch.testing.assert_close(
        torch.compile(loss, fullgraph=True, backend="eager")(*arguments), expected
    )


@each_update
def test_a_loss_and_its_gradient_stay_on_the_parts_device(case):
    part, loss, arguments = case("meta")
    loss(*arguments)[0].backward()
    assert {w.grad.device.type for w in part.parameters() if w.grad is not None} == {"meta"}


def test_scaling_a_loss_reads_no_value_on_the_host():
    agent = SAC(3, 2, width=8, precision=torch.float16)
    with HostReads() as reads:
        agent.update(random_transitions(4))
    assert reads.seen == []


def test_data_that_stays_on_the_host_is_drawn_there_and_then_moved():
    sampler = WindowSampler(DATA, "meta", stay_on_host=True)  # Nothing can be read back from it.
    batches = sampler.sample(2, 3), sample_stretches(sampler, 2, 3, 3)
    assert {x.device.type for x in tree_leaves(batches)} == {"meta"}


@pytest.mark.cuda
def test_data_that_stays_on_the_host_reaches_a_gpu_whole_and_with_no_wait():
    sampler = WindowSampler(DATA, "cuda", stay_on_host=True)
    torch.manual_seed(1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        batch = sampler.sample(4, 3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    torch.manual_seed(1)
    torch.testing.assert_close(batch, WindowSampler(DATA).sample(4, 3), check_device=False)


@pytest.mark.cuda
@each_update
def test_an_update_on_cuda_does_not_synchronise(case):
    part, _, arguments = case("cuda")
    part.update(*arguments)
    torch.cuda.set_sync_debug_mode("error")
    try:
        metrics = part.update(*arguments)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(value.is_cuda and value.isfinite() for value in metrics.values())


@pytest.mark.cuda
@pytest.mark.parametrize("fits", [True, False])
@pytest.mark.parametrize(
    "experiment", ["lompo_walker", "offline_dv2_walker", "drq_bc_walker", "calibrated_walker"]
)
def test_a_run_on_cuda_carries_on_on_the_cpu_and_back(quick, monkeypatch, experiment, fits):
    monkeypatch.setattr(windows_module, "has_room", lambda *_: fits)
    for device, updates in [("cuda", 20), ("cpu", 30), ("cuda", 40)]:
        result = mbrl.run(experiment, **quick, device=device, schedule={"agent_updates": updates})
        assert (result["device"], result["stages"][-1]["updates"]) == (device, updates)
