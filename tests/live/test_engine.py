"""Recordings of the engine, joined to the index of its source."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import reftensor as rt
from opwalk import open_index
from opwalk.api.running import record
from opwalk.base.recording import Request
from opwalk.base.run import walk

BACKWARD = """
x = rt.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
y = x.to(device)
z = (y * y * 2 + y + 1).mm(y).transpose(0, 1).clone().view(4).alias().expand(2, 4)[0, 1:]
z.sum(0).sum().backward()
"""


@pytest.fixture(scope="module")
def index():
    with open_index() as opened:
        yield opened


def visible(run):
    return [step for _, step in walk(run.roots, lambda step: not step.node.plumbing)]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_observed_edge_of_every_operator_is_in_the_static_graph(index, pytestconfig, device):
    setup = f"""
import sys; sys.path.insert(0, {str(pytestconfig.rootpath / "tests")!r})
from engine_cases import exercise_every_operator, rt
device = {device!r}"""
    run = index.join(record(Request(f"exercise_every_operator(device){BACKWARD}", setup=setup)))
    assert run.recording.status == "finished"
    steps = visible(run)
    operators = {step.node.qualified for step in steps if step.node.kind == "operator" and step.observed}
    assert operators == {node.qualified for node in index._store.nodes("operator")}
    hops = [
        (step, child)
        for step in steps
        for child in step.children
        if child.observed and not child.node.plumbing
    ]
    surprises = {
        (step.node.qualified, child.node.qualified) for step, child in hops if child.predicted is False
    }
    assert surprises == set()
    # Only calls made by the test's own Python, or into NumPy's, go unjudged.
    unjudged = [(step.node.kind, child.node.kind) for step, child in hops if child.predicted is None]
    assert all("python" in kinds for kinds in unjudged)
    assert len(hops) - len(unjudged) > 500


def test_a_move_to_the_gpu_shows_keys_shapes_and_bytes(cli):
    result = cli("run", "-c", 'import reftensor as rt; rt.ones(3).to("cuda")')
    assert result.code == 0
    assert ("emulated" in result.out) == rt.cuda.is_emulated()
    lines = {line.strip("│├└ ").split()[0]: line for line in result.out.splitlines()}
    assert "Autograd → BackendSelect → CompositeExplicitAutograd" in lines["aten::_to_copy"]
    assert "float32[3] cpu → float32[3] cuda:0" in lines["aten::_to_copy"]
    assert "12 bytes, cpu → cuda:0" in lines["copy_impl"]
    assert "stub CUDA" in lines["copy_stub"]
    assert "Copy.cu:" in lines["copy_kernel_cuda"]


def test_the_tree_needs_no_symbols_in_the_binary_and_shows_each_operator_once(index, tmp_path):
    # An editable install keeps the package in two folders.
    for folder in rt.__path__:
        unneeded = shutil.ignore_patterns("build", "source")
        shutil.copytree(folder, tmp_path / "reftensor", dirs_exist_ok=True, ignore=unneeded)
    (module,) = (tmp_path / "reftensor").glob("_C*.so")
    subprocess.run(["strip", "-x", module], check=True)
    setup = f"""
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "ScikitBuild" not in type(finder).__name__]
sys.path.insert(0, {str(tmp_path)!r})
import reftensor as rt
assert rt._C.__file__ == {str(module)!r}
x = rt.ones(3)"""
    run = index.join(record(Request("x.to('cuda')", setup=setup)))
    assert run.recording.status == "finished"
    seen = [step.node for step in visible(run) if step.observed]
    operators = [node.qualified.removeprefix("aten::") for node in seen if node.kind == "operator"]
    assert operators == ["to.dtype_layout", "_to_copy", "empty", "copy_"]
    assert [Path(node.file).name for node in seen if node.name == "copy_kernel_cuda"] == ["Copy.cu"]


def test_calls_after_a_caught_error_are_not_placed_under_it(index):
    setup = """
import reftensor as rt
x = rt.ones(2, 3)
def later(): rt.zeros(1)
def main():
    try: x.mm(x)
    except RuntimeError: later()"""
    steps = visible(index.join(record(Request("main()", setup=setup))))
    below = {step.node.name: {inner.node.name for _, inner in walk([step])} for step in steps}
    assert "later" in {
        child.node.name for step in steps if step.node.name == "main" for child in step.children
    }
    assert "aten::zeros" in below["later"] - below["aten::mm"]


def test_json_is_a_tree_with_dispatch_and_launch_edges(cli):
    setup = "import reftensor as rt; x = rt.ones(3, device='cuda')"
    graph = cli("run", "--setup", setup, "-c", "for _ in range(5): x.mul(x)", "--format", "json").json()
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert sorted([*graph["roots"], *(edge["to"] for edge in graph["edges"])]) == sorted(nodes)
    assert [(nodes[root]["name"], nodes[root]["count"]) for root in graph["roots"]] == [("Tensor.mul", 5)]
    into = {nodes[edge["to"]]["name"]: edge for edge in graph["edges"] if not nodes[edge["to"]]["plumbing"]}
    assert (into["mul_kernel_cuda"]["kind"], into["mul_kernel_cuda"]["key"]) == ("dispatch", "CUDA")
    assert (into["elementwise_kernel"]["kind"], into["elementwise_kernel"]["predicted"]) == ("launch", True)
    assert any(node["plumbing"] for node in nodes.values())


def test_perfetto_keeps_every_repeat_nested_in_time(cli):
    setup = "import reftensor as rt; x = rt.ones(3)"
    trace = json.loads(cli("run", "--setup", setup, "-c", "x.mul(x); x.mul(x)", "--format", "perfetto").out)
    operators, kernels = (
        [event for event in trace["traceEvents"] if event["name"] == name]
        for name in ("aten::mul.Tensor", "at::native::mul_kernel")
    )
    assert len(operators) == len(kernels) == 2
    for outer, inner in zip(operators, kernels, strict=True):
        assert outer["ts"] < inner["ts"] < inner["ts"] + inner["dur"] < outer["ts"] + outer["dur"]
        assert "BinaryOpsKernel.cpp:" in inner["args"]["source"]


@pytest.mark.parametrize(
    ("ending", "message"),
    [("rt.ones(2, 3).mm(rt.ones(2, 3))", "raised"), ("rt.ones(2).mm; os.abort()", "SIGABRT")],
)
def test_the_trace_survives_the_code(cli, ending, message):
    setup = "import os, resource, reftensor as rt; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    result = cli("run", "--setup", setup, "-c", ending)
    assert result.code == 1
    assert "fill_kernel" in result.out
    assert message in result.out.splitlines()[-1]


def test_the_operator_that_raised_is_marked(cli):
    result = cli(
        "run", "--setup", "import reftensor as rt; x = rt.ones(2, 3)", "-c", "x.sum().item(); x.mm(x)"
    )
    assert [line.split()[1] for line in result.out.splitlines() if "raised here" in line] == ["aten::mm"]


def test_each_python_thread_keeps_its_own_calls(index):
    setup = """
import threading, reftensor as rt
def work(): rt.zeros(2)
def main(): rt.ones(2); thread = threading.Thread(target=work); thread.start(); thread.join()"""
    steps = visible(index.join(record(Request("main()", setup=setup))))
    below = {step.node.name: {inner.node.name for _, inner in walk([step])} for step in steps}
    assert "aten::zeros" in below["work"] - below["main"]
    assert "aten::ones" in below["main"]


def test_the_step_budget_ends_the_run():
    recording = record(Request("while True: rt.ones(1)", setup="import reftensor as rt", max_steps=300))
    assert (recording.status, len(recording.calls)) == ("budget", 300)
