"""A real wheel, named by OPWALK_TORCH_PYTHON, against what its own dispatcher and modules say."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from opwalk import installed_source, open_index
from opwalk.base.errors import NotFoundError
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import EXPLICIT, IMPLICIT, NON_FUNCTIONAL
from tiny import main_route

# How the dispatcher's dump words each alias key.
DUMPED_AS = {
    IMPLICIT: "math kernel",
    EXPLICIT: "default backend kernel",
    NON_FUNCTIONAL: "default backend kernel",
    "Autograd": "autograd kernel",
}


@pytest.fixture(scope="module")
def wheel(torch_python, lasting_cache):
    with pytest.MonkeyPatch.context() as patch:
        root = installed_source(torch_python)
        patch.setenv("OPWALK_CACHE", str(lasting_cache))
        with open_index(root) as index:
            yield index


@pytest.fixture(scope="module")
def truth(torch_python):
    return json.loads(subprocess.check_output([torch_python, Path(__file__).with_name("wheel_truth.py")]))


@pytest.fixture(scope="module")
def sources(wheel, truth, request):
    """The wheel and, if the corpus has it, its release's checkout."""
    folder = f"pytorch-{truth['release']}"
    corpus = os.environ.get("OPWALK_CORPUS")
    if corpus and Path(corpus, folder).expanduser().is_dir():
        return {"wheel": wheel, "checkout": request.getfixturevalue("corpus").index(folder)}
    return {"wheel": wheel}


@pytest.fixture(scope="module")
def tables(sources):
    return {
        label: {o.qualified: index.table(o)[0].rows for o in from_the_schemas(index, "operator")}
        for label, index in sources.items()
    }


def from_the_schemas(index, kind):
    return [node for node in index._store.nodes(kind) if (node.file or "").endswith(terms.SCHEMA_FILE)]


def described(rows, key):
    """As wheel_truth.py words it. A backend's autograd key has a row only where it differs from Autograd."""
    row = next(row for wanted in (key, "Autograd") for row in rows if row.key == wanted)
    if row.reason in ("none", "fallback"):
        return "backend fallback" if row.reason == "fallback" else None
    if row.kernel.kind == "python":
        return f"python {row.kernel.file}"
    return DUMPED_AS.get(row.via or row.key, "kernel")


@pytest.mark.parametrize("key", ["CPU", "Meta", "AutogradCPU", "AutogradCUDA"])
def test_tables_agree_with_the_dispatcher(tables, truth, key):
    for label, rows in tables.items():
        pairs = {name: (described(rows[name], key), truth["tables"][name][key]) for name in rows}
        differing = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        print(
            f"{label}, {key}: {len(pairs) - len(differing)} of {len(pairs)} agree; ours, theirs: {differing}"
        )
        assert len(pairs) > 2500
        assert len(differing) <= 0.01 * len(pairs)


def test_the_names_that_the_schemas_give_python_exist(sources, truth):
    for index in sources.values():
        nodes = from_the_schemas(index, "python")
        offered = {node.qualified for node in nodes} | {n.name for n in nodes if n.traits & NodeTrait.PUBLIC}
        assert len(nodes) > 1500
        assert sorted(offered - set(truth["names"])) == []
        with pytest.raises(NotFoundError):
            index.trace("torch.size")
        assert {table.operator.name for table in index.table("torch.add")} == {
            "aten::add.Tensor",
            "aten::add.out",
        }
        assert "aten::nonzero" in {node.name for node in index.trace("torch.nonzero").nodes.values()}


def test_every_override_that_the_wheel_registers_has_a_row(wheel, truth):
    edges = [edge for edge in wheel._store.edges() if edge.key == "Override" and "/_native/" in edge.file]
    assert {wheel._store.node(edge.source).name for edge in edges} == set(truth["overrides"])
    assert "?" not in {wheel._store.node(edge.target).name for edge in edges}


@pytest.mark.parametrize(("name", "kernel"), [("torch.matmul", "matmul"), ("F.conv2d", "conv2d_symint")])
def test_a_backward_trace_says_that_it_cannot_see_into_a_composite(wheel, name, kernel):
    graph = wheel.trace(name, backward=True)
    assert main_route(graph)[-1] == kernel
    assert graph.notes[0].startswith("its derivative is unknown")
    assert graph.notes[1] == f"{kernel} is not followed to its end: it has no source here"
    assert not any(node.kind == "derivative" for node in graph.nodes.values())


def test_a_trace_on_meta_follows_the_python_kernel(wheel):
    route = main_route(wheel.trace("Tensor.masked_fill_", device="meta"))
    assert "torch._refs.masked_fill_" in route or "torch._meta_registrations.meta_masked_fill_" in route


def test_a_trace_ends_at_the_kernels_name(wheel):
    graph = wheel.trace("torch.mm", device="cuda")
    assert main_route(graph)[-1] == "mm_out_cuda"
    assert "opwalk source get" in graph.notes[-1]
