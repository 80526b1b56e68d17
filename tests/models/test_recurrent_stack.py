"""The GPU's stack against the CPU's fits: on a card where there is one, and on a stand-in everywhere."""

import ctypes
import os

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rivertemp_pipeline import windows
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.models.recurrent import gpu, stack
from rivertemp_pipeline.models.recurrent.forecaster import Lstm, Xlstm
from rivertemp_pipeline.models.recurrent.stack import Stack
from rivertemp_pipeline.models.recurrent.training import adam
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease
from tests.studies import build, export, made, river, write_study

# Batches that are shorter than a tick, and that end in the middle of one.
GRID = {"window": [1, 4], "learning_rate": [0.0005, 0.002], "batch_size": [10, 40]}
HISTORY = StationDays("mill-creek", windows.calendar_days(river(110), "with_discharge"))
both_networks = pytest.mark.parametrize("network", [Lstm, Xlstm])


class Recording(TorchDispatchMode):
    """Like a CUDA graph, it replays the kernels on the same memory, and none of the Python between them."""

    def __init__(self, work):
        super().__init__()
        self.kernels = []
        with self:
            work()

    def __torch_dispatch__(self, kernel, types, arguments=(), options=None):
        result = kernel(*arguments, **(options or {}))
        assert not isinstance(result, int | float), f"{kernel} would wait for the card"
        if not kernel.is_view:
            self.kernels.append((kernel, arguments, options or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for kernel, arguments, options, result in self.kernels:
            again = kernel(*arguments, **options)
            for place, value in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if place is not None:
                    place.copy_(value)


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(gpu, "DEVICE", "cpu")
    monkeypatch.setattr(gpu, "present", lambda: True)
    monkeypatch.setattr(gpu, "fused", lambda function: function)
    monkeypatch.setattr(gpu, "recorded", lambda work: Recording(work).replay)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "stand-in")
    monkeypatch.setattr(Workers, "run_apart", lambda _, jobs: (job() for job in jobs))


def assert_agrees_with_the_cpu(model):
    for task, stacked in zip(model.tasks(), model.fit_stack(model.tasks(), HISTORY), strict=True):
        alone = model.fit(task, [HISTORY])
        for name, losses in alone.notes["loss_curve"].items():
            assert stacked.notes["loss_curve"][name] == pytest.approx(losses, rel=2e-3), task
        ours, theirs = (model.predict(fit, HISTORY, HISTORY.days.index) for fit in (stacked, alone))
        np.testing.assert_allclose(ours["predicted_c"], theirs["predicted_c"], atol=0.01)


@both_networks
def test_each_fit_of_a_stack_learns_what_it_would_alone(network, stand_in):
    assert_agrees_with_the_cpu(network(grid=GRID, epochs=3))


@both_networks
@pytest.mark.skipif(not gpu.present(), reason="needs an NVIDIA GPU")
def test_a_card_agrees_with_the_cpu(network):
    assert_agrees_with_the_cpu(network(grid=GRID, epochs=3))


@both_networks
def test_a_day_and_a_step_each_compile_whole(network, stand_in, monkeypatch):
    monkeypatch.setattr(gpu, "fused", lambda f: torch.compile(f, backend="aot_eager", fullgraph=True))
    monkeypatch.setattr(gpu, "recorded", lambda work: work)
    assert_agrees_with_the_cpu(network(grid={**GRID, "window": 3, "batch_size": 40}, epochs=1))


@both_networks
def test_a_tick_uses_no_tensor_of_the_hosts(network, stand_in, monkeypatch):
    monkeypatch.setattr(gpu, "DEVICE", "meta")
    monkeypatch.setattr(gpu, "recorded", Recording)
    model = network(grid=GRID)
    kernels = Stack([model._start(task, HISTORY)[1] for task in model.tasks()]).tick.kernels
    tensors = [leaf for leaf in tree_leaves([kernel[1:] for kernel in kernels]) if torch.is_tensor(leaf)]
    assert {tensor.device.type for tensor in tensors} == {"meta"}


@pytest.mark.parametrize(
    ("grid", "sizes"),
    [
        ({}, [27]),
        ({"window": 20, "learning_rate": 0.001, "batch_size": 32}, []),
        ({"window": list(range(1, 11))}, [64, 26]),
        ({"window": 366}, [5, 4]),
    ],
)
def test_stacks_hold_the_tasks_in_order_within_a_bound_on_memory(grid, sizes):
    model = Lstm(grid=grid)
    assert [len(stack) for stack in model.stacks()] == sizes
    assert [task for stack in model.stacks() for task in stack] == model.tasks()[: sum(sizes)]


def test_a_fit_that_diverges_in_a_stack_is_named(stand_in):
    model = Xlstm(grid={"window": 4, "learning_rate": [0.001, 1], "batch_size": 16}, epochs=2)
    with pytest.raises(RivertempError, match=r"mill-creek: .*diverged.*learning_rate 1 "):
        model.fit_stack(model.tasks(), HISTORY)


def out_of_memory(monkeypatch):
    def full(work):
        raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate")

    monkeypatch.setattr(gpu, "recorded", full)


def an_empty_graph(monkeypatch):
    monkeypatch.setattr(gpu, "recorded", lambda work: lambda: None)


def a_wrong_derivative(monkeypatch):
    prelu = stack.prelu
    monkeypatch.setattr(stack, "prelu", lambda *given: 0.99 * prelu(*given) + 0.01 * prelu(*given).detach())


def a_wrong_step(monkeypatch):
    monkeypatch.setattr(stack, "adam", lambda *given: adam(*given[:4], 2 * given[4], given[5]))


def a_fault_after_the_first_step(monkeypatch):
    check = Stack.check_first_step
    monkeypatch.setattr(Stack, "check_first_step", lambda self: check(self) or self.weights.fill_(torch.nan))


def a_crash(monkeypatch):
    def killed(*_):
        raise RivertempError("a worker was killed")

    monkeypatch.setattr(Workers, "run_apart", killed)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (out_of_memory, "(CUDA out of memory.)"),
        (an_empty_graph, "first loss disagrees"),
        (a_wrong_derivative, "first gradient disagrees"),
        (a_wrong_step, "first step disagrees"),
        (a_fault_after_the_first_step, "diverged"),
        (a_crash, "was killed"),
    ],
)
def test_a_card_that_fails_or_disagrees_leaves_a_build_to_the_cpu(
    stand_in, monkeypatch, tmp_path, fault, cause
):
    def fits(lake):
        return {
            path: r for path, r in made(build(study, tmp_path / lake, "fits")).items() if "/fits/" in path
        }

    fault(monkeypatch)
    grid = {**GRID, "window": 4, "batch_size": 40}
    settings = {"models": ["lstm"], "schemes": ["no_discharge"], "grid": grid, "epochs": 1}
    study = write_study(tmp_path, {"a": river(200)}, **settings)
    taken_over = fits("lake")
    assert len(taken_over) == 2 and all(cause in record.facts["notice"] for record in taken_over.values())
    monkeypatch.setattr(gpu, "present", lambda: False)
    assert all(record.sha256 == taken_over[path].sha256 for path, record in fits("cpu").items())


def test_a_driver_that_fails_is_passed_over_with_a_warning(monkeypatch):
    def broken():
        raise RuntimeError("CUDA unknown error")

    warnings = []
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(torch.cuda, "is_available", broken)
    monkeypatch.setattr(gpu.log, "warning", warnings.append)
    assert gpu.present.__wrapped__() is False and "CUDA unknown error" in warnings[0]


def test_a_build_trains_a_stack_once_and_a_resumed_build_gets_the_same_bytes(stand_in, monkeypatch, tmp_path):
    stacks, fit_stack = [], Lstm.fit_stack
    monkeypatch.setattr(Lstm, "fit_stack", lambda *given: stacks.append(len(given[1])) or fit_stack(*given))
    settings = {"models": ["lstm"], "schemes": ["no_discharge"], "grid": GRID, "epochs": 1}
    study = write_study(tmp_path, {"a": river(200)}, **settings)
    workspace = build(study, tmp_path / "lake", "predictions")
    fits = {path: record.sha256 for path, record in made(workspace).items() if "/fits/" in path}
    assert stacks == [8] and len(set(fits.values())) == 8
    for path in fits:
        notes = stored.from_bytes(workspace.lake.read(path)).notes
        assert notes["device"] == "stand-in"
        assert path.endswith("_".join(f"{name}-{notes[name]}" for name in GRID) + ".safetensors")
    assert len(export(workspace, "predictions").groupby(list(GRID))) == 8

    build(study, tmp_path / "lake", "fits")
    workspace.lake.remove(max(fits))
    build(study, tmp_path / "lake", "fits")
    assert stacks == [8, 8] and workspace.lake.require(max(fits)).sha256 == fits[max(fits)]


def test_an_audit_on_another_device_says_so_and_allows_for_its_rounding(stand_in, monkeypatch, tmp_path):
    grid = {"window": 4, "learning_rate": [0.0005, 0.002], "batch_size": 32}
    settings = {"models": ["lstm"], "schemes": ["no_discharge"], "grid": grid, "epochs": 1}
    workspace = build(write_study(tmp_path, {"a": river(200)}, **settings), tmp_path / "lake")
    freeze(workspace, "v1")
    monkeypatch.setattr(gpu, "present", lambda: False)

    result = audit(LakeRelease(workspace.lake, "test", "v1"), recompute=True)

    assert result.status != "failed" and result.derived
    assert "of 2 fits is now CPU" in result.text


def test_a_stack_has_a_process_of_its_own():
    with Workers(1) as worker:
        assert next(worker.run_apart([os.getpid])) != os.getpid()


@pytest.mark.parametrize(
    ("built_for", "card", "usable"),
    [
        (["sm_75", "sm_90a", "sm_120", "compute_120"], (8, 9), True),
        (["sm_75", "sm_120"], (7, 5), True),
        (["sm_75", "sm_120"], (7, 0), False),
        (["sm_75"], None, False),
    ],
)
def test_a_card_that_pytorch_has_no_kernels_for_is_passed_over(built_for, card, usable, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: card is not None)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built_for)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card)
    assert gpu.present.__wrapped__() is usable


def test_pytorch_knows_the_options_for_fusing():
    with torch.compiler.set_stance("force_eager"):
        assert gpu.fused(lambda x: x + 1)(torch.ones(1)) == 2
