"""A stock PyTorch wheel, named by OPWALK_TORCH_PYTHON."""

import platform
import sys

import pytest

from opwalk.api.running import join, record
from opwalk.base.recording import Request
from opwalk.base.run import walk
from opwalk.binary import elf

native = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)
# Importing PyTorch takes seconds, so one run holds every case. The setup computes them untraced first.
SETUP = """
import os, sys, torch
torch.manual_seed(0)
torch.set_num_threads(2)
x, big = torch.rand(4, 4), torch.rand(512, 512)
def convert(): return x.to(torch.float64)
def add(): return x + x
def cholesky(): return torch.linalg.cholesky(torch.eye(3) + 0.1)
def backward():
    leaf = x.clone().requires_grad_()
    (leaf * leaf).sum().backward()
    return leaf.grad
def raising():
    try:
        torch.linalg.cholesky(-torch.eye(3))
    except torch.linalg.LinAlgError as error:
        return torch.tensor(list(str(error).encode()))
def large(): return (big @ big).exp()
def boxed(): return torch.ops.aten.mul.Tensor(x, x)
def normalises(): return [torch.layer_norm(square, (64,)) for _ in range(5)][-1]
def reduces():
    torch.distributed.all_reduce(x)
    return x
square = torch.rand(64, 64)
os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
cases = convert, add, cholesky, backward, raising, large, boxed, normalises, reduces
untraced = [case() for case in cases]
"""
CODE = """
for case, expected in zip(cases, untraced):
    assert torch.equal(case(), expected), case
x.view(3)
"""


@pytest.fixture(scope="module")
def request_(torch_python):
    return Request(CODE, setup=SETUP, python=torch_python)


@pytest.fixture(scope="module")
def run(request_):
    return join(record(request_))


@pytest.fixture(scope="module")
def fallback(request_):
    """The same code, on what looks like a stripped build."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            elf.ElfFile, "stripped", property(lambda self: True, lambda self, value: None), raising=False
        )
        return join(record(request_))


def follow(run, *names):
    """The step at the end of a route, on which each name lies somewhere below the one before."""
    steps = run.roots
    for name in names:
        below = [step for _, step in walk(steps, lambda step: not step.node.plumbing)]
        found = [step for step in below if name in (step.node.qualified, step.node.name)]
        assert found, f"{name} is not among {sorted({step.node.qualified for step in below})}"
        steps = [child for step in found for child in step.children]
    return found[0]


@native
def test_traced_results_equal_untraced_ones(run):
    assert run.recording.method == "native"
    assert run.recording.message.startswith("the code raised RuntimeError: shape '[3]' is invalid")


@native
def test_to(run):
    route = "convert", "Tensor.to", "THPVariable_to", "aten::to.dtype", "aten::_to_copy"
    assert follow(run, *route).keys == ["Autograd", "BackendSelect", "CompositeExplicitAutograd"]
    assert follow(run, *route, "aten::copy_", "at::native::copy_impl").frame.file == "Copy.cpp"
    assert follow(run, *route, "aten::copy_", "at::native::copy_impl", "at::native::copy_kernel").observed


@native
def test_add(run):
    assert follow(run, "add", "aten::add.Tensor", "impl").key == "CPU"
    assert follow(run, "add", "aten::add.Tensor", "at::native::add_kernel").ending == "returned"


@native
def test_cholesky_reaches_lapack(run):
    route = "cholesky", "torch.linalg.cholesky", "aten::linalg_cholesky_ex", "cholesky_kernel", "spotrf_"
    assert follow(run, *route).children == []


@native
def test_backward(run):
    assert follow(run, "backward", "Tensor.backward", "MulBackward0", "aten::mul.Tensor").keys[-1] == "CPU"


@native
def test_a_raising_call(run):
    assert follow(run, "raising", "at::native::_linalg_check_errors").ending == "raised"
    assert follow(run, "raising", "aten::linalg_cholesky_ex").ending == "returned"


@native
def test_real_sizes_stay_small_and_workers_join_their_region(run):
    assert follow(run, "large", "aten::mm", "sgemm_").node.kind == "external"
    assert follow(run, "large", "aten::exp", "exp_kernel").observed
    calls, frames = run.recording.calls, run.recording.frames
    handed_over = [c for c in calls if c.thread and (c.parent is None or not calls[c.parent].thread)]
    assert "GOMP_parallel" in {
        frames[calls[c.parent].frame].name for c in handed_over if c.parent is not None
    }
    assert len(run.recording.calls) < 20_000


@native
def test_a_boxed_call_names_its_operator(run):
    assert follow(run, "boxed", "aten::mul.Tensor", "mul_kernel").observed


@native
def test_two_threads_do_not_turn_an_edge_round(run):
    assert follow(run, "normalises", "RowwiseMoments", "RowwiseMomentsImpl").observed
    inner = [step for _, step in walk(run.roots) if step.node.name == "RowwiseMomentsImpl"]
    assert "RowwiseMoments" not in {child.node.name for step in inner for child in step.children}


@native
def test_a_collective_is_shown_down_to_its_backend(run):
    route = "reduces", "all_reduce", "allreduce_CPU", "c10d::ProcessGroupGloo::allreduce"
    assert not any(follow(run, *route[:end]).incidental for end in range(1, 5))


def test_falls_back_to_the_profiler_and_says_so(fallback):
    assert fallback.recording.method == "profiler"
    assert "recorded operators only" in fallback.recording.notes[0]
    assert fallback.recording.message.startswith("the code raised RuntimeError: shape '[3]' is invalid")
    copy = follow(fallback, "convert", "Tensor.to", "aten::_to_copy", "aten::copy_")
    assert copy.detail == "float64[4, 4], float32[4, 4]"
    assert follow(fallback, "backward", "MulBackward0").node.kind == "derivative"


def test_the_profiler_keeps_its_trace_when_time_runs_out(request_):
    code = "import torch, time; torch.ones(2).exp(); time.sleep(99)"
    run = join(record(request_._replace(code=code, setup="", operators_only=True, timeout=1)))
    assert (run.recording.status, run.recording.notes) == ("budget", [])
    assert follow(run, "Tensor.exp", "aten::exp").detail == "float32[2]"
