"""What the evaluator says of the bundled engine, against the engine running."""

import re

import pytest

import reftensor as rt
from opwalk import InputError, open_index
from opwalk.api.running import record
from opwalk.base.recording import Request
from opwalk.base.run import walk
from tiny import main_route

DTYPES = {"f32": "float32", "f64": "float64", "i64": "int64", "b8": "bool"}
WORKING = [
    'f32[3].to("cuda")',
    'f32[2, 3].transpose(0, 1).to("cuda")',
    "f32[2, 3].cpu()",
    "f32[2, 3].to(rt.float64)",
    "f32[2, 3] @ f32[3, 4]",
    "f32[2, 3] + f32[3]",
    "rt.add(f64[2, 1], i64[3], alpha=2)",
    "rt.add(f32[2], f32[2], out=f32[0])",
    "f32[2, 3].add_(f64[3])",
    "i64[2, 3] * 2.5",
    "f32[2, 3] - 1",
    "f32[2, 3] > f32[3]",
    "rt.sum(b8[2, 3])",
    "f32[2, 3, 4].sum(1, keepdim=True)",
    "rt.cholesky(f64[1, 1])",
    "f32[2, 3].transpose(0, 1).contiguous()",
    "f32[2, 3].transpose(0, 1).reshape([6])",
    "f32[2, 3].fill_(1)",
    "f32[4, 3][1:3]",
]
FAILING = [
    "f32[2, 3] @ f32[4, 4]",
    "f32[2, 3] @ f64[3, 4]",
    "b8[2, 2] @ b8[2, 2]",
    "f32[2, 3] + f32[4]",
    "i64[2].add_(f32[2])",
    "f32[2].add_(f32[3, 2])",
    "i64[2].add(i64[2], alpha=0.5)",
    "b8[2] - b8[2]",
    "f32[2, 3].sum(2)",
    "f32[2, 3].sum([1, 1])",
    "rt.cholesky(f32[2, 3])",
    "rt.cholesky(i64[2, 2])",
    "f32[2, 3].view([7])",
    "f32[2, 3].transpose(0, 1).view([6])",
    "f32[2, 3].select(0, 5)",
]


@pytest.fixture(scope="module")
def index():
    with open_index() as opened:
        yield opened


def as_python(call, device):
    def made(found):
        return f"rt.ones([{found[2]}], dtype=rt.{DTYPES[found[1]]}, device='{device}')"

    return re.sub(rf"\b({'|'.join(DTYPES)})\[(.*?)\]", made, call)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("call", WORKING)
def test_the_result_is_the_one_that_the_engine_gives(index, call, device):
    real, graph = eval(as_python(call, device), {"rt": rt}), index.trace(call, device=device)
    assert graph.raises is None
    assert (graph.result.dtype, list(graph.result.shape)) == (
        str(real.dtype).split(".")[-1],
        list(real.shape),
    )


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("call", FAILING)
def test_the_error_is_the_one_that_the_engine_raises(index, call, device):
    with pytest.raises((RuntimeError, IndexError)) as real:
        eval(as_python(call, device), {"rt": rt})
    assert index.trace(call, device=device).raises.message == str(real.value)


def work(nodes):
    return {node.qualified for node in nodes if node.kind in ("operator", "stub", "kernel")}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_route_is_the_one_that_the_engine_takes(index, device):
    # Operands are made first, so that each line of the recording is one call.
    calls = ['a.to("cuda")', "a @ b", "a + 1", "a > a", "a.sum(1)", "rt.cholesky(c)", "t.clone()"]
    operands = {"a": "f32[2, 3]", "b": "f32[3, 4]", "c": "f64[1, 1]", "t": "f32[2, 3].transpose(0, 1)"}
    setup = "".join(f"\n{name} = {as_python(made, device)}" for name, made in operands.items())
    run = index.join(record(Request("\n".join(calls), setup=f"import reftensor as rt{setup}")))
    for call, root in zip(calls, run.roots, strict=True):
        described = re.sub(r"\b[abct]\b", lambda name: operands[name[0]], call)
        graph = index.trace(described, device=device, unfold_all=True)
        assert work(graph.nodes.values()) == work(step.node for _, step in walk([root])), call


def test_a_dtype_that_the_engine_lacks_is_refused(index):
    with pytest.raises(InputError, match="reftensor has no dtype float16"):
        index.trace("f16[2] + 1")


def test_backward_leads_to_the_engine_and_to_no_gradients_operator(index):
    graph = index.trace("Tensor.backward", device="cpu")
    assert main_route(graph)[-2:] == ["Engine::execute", "Engine::evaluate_function"]
    assert graph.evaluated.text == "f32[].requires_grad_().backward()"
    assert not work(graph.nodes.values())


def test_the_recorder_is_no_lost_trail(index):
    assert index.trace("Tensor.to", device="cuda").notes == ()


def test_reading_a_number_shows_the_copy_from_the_gpu(index):
    graph = index.trace("Tensor.item", device="cuda")
    assert (graph.evaluated.text, main_route(graph)[-1]) == ("f32[].item()", "cudaMemcpyAsync")
