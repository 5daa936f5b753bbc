"""What the released user docs show. Add to these lists freely; a removal needs a line in CHANGELOG.md."""

import inspect
import json
import re
import shlex
from pathlib import Path

import pytest

import opwalk
import tiny

RECORDINGS = Path(__file__).parents[2] / "fixtures" / "released" / "1"
TREES = "--src --installed --python"
GRAPH_FORMATS = "text json markdown dot mermaid"
# The options of each command, and its formats.
COMMANDS = {
    "browse": (f"--device --load {TREES}", ""),
    "trace": (f"--device --backward --to --all --assume --under --links {TREES}", GRAPH_FORMATS),
    "callers": (f"--device --all --links {TREES}", GRAPH_FORMATS),
    "affected": (f"--since --all --links {TREES}", "text json"),
    "diff": (f"--against --device --backward --assume --all --links {TREES}", "text json markdown"),
    "coverage": (f"--device --all --links {TREES}", "text json"),
    "table": (f"--device --links {TREES}", "text json"),
    "search": (f"--limit --links {TREES}", "text json"),
    "show": (f"--links {TREES}", "text json"),
    "explain": (TREES, "text json"),
    "check": (f"--baseline --write-baseline {TREES}", "text json sarif github"),
    "index": (TREES, "text json"),
    "export": (f"--links {TREES}", f"graphml {GRAPH_FORMATS}"),
    "tour": ("--list --src", "text json"),
    "run": (
        f"-c --load --setup --warmup --operators --max-steps --timeout --save --all --handles {TREES}",
        "text json perfetto",
    ),
    "profile": (
        "-c --by --within --match --sort --top --routes --browse --setup --no-warmup --max-steps --timeout "
        f"--save {TREES}",
        "text json",
    ),
    "source": ("get --version --python --remote", "text json"),
    "completion": ("bash zsh tcsh", ""),
}
NODE = "id kind name qualified tree file line end_line generated plumbing folded signature condition"
HOP = "kind tree file line order main key guard confidence"
EDGE = f"from to {HOP}"
GRAPH = {"": "roots nodes edges notes", "nodes": NODE, "edges": EDGE}
TABLE = {"operator": NODE, "rows": "key reason via kernel registration", "rows.kernel": NODE}
# For each command line, the fields of the objects at each path of its JSON.
DOCUMENTS = {
    "trace Tensor.to --device cuda": GRAPH,
    "trace 'f32[2, 3] @ f32[3, 4]' --device cuda": GRAPH
    | {"": "roots nodes edges notes device raises result assumed", "edges": f"{EDGE} certain because"}
    | {"result": "dtype shape"},
    "trace 'f32[2, 3] @ f32[2, 3]'": {"raises": "message tree file line"},
    "callers copy_kernel_cuda": GRAPH,
    "export": GRAPH,
    "table add.Tensor": {"tables.rows.registration": "tree file line"}
    | {f"tables.{path}": fields for path, fields in TABLE.items()},
    "affected BinaryOps.cpp": {
        "": "changed operators python indirect backward routes tests commands widespread notes"
    },
    "coverage --device cuda": {
        "": "device totals notes",
        "operators": "operator status kernel needs needed_by",
    },
    "search cholsky": {"matches": NODE},
    "show copy_impl": {"definitions": "node source", "definitions.node": NODE},
    "index": {"": "files nodes warnings", "nodes": "python binding operator function stub kernel derivative"},
    "check": {
        "": "findings covered baselined notes",
        "covered": "operators stubs derivatives pinned_routes paths paths_resolved",
    },
    "explain aten::mm": {
        "": "kind summary sections",
        "sections": "title entries table graph",
        "sections.entries": "text note depth source tree file line node",
        "sections.table": "operator rows",
    },
    "explain copy_kernel_cuda": {"sections.graph": "roots nodes edges"},
    "profile -c 'import reftensor as rt; rt.ones(3).sum().item()'": {
        "": "title clock microseconds backward modules lines operators kernels findings notes status message",
        "operators": "operator calls microseconds share host_self host_total file line source route",
        "findings": "kind operator calls microseconds file line exact message reason source route",
        "findings.route": f"{NODE} edge",
    },
    "tour 4": {
        "steps": "number question on_pytorch parts",
        "steps.parts": "text action command printed problem result",
    },
    """run -c 'import reftensor as rt; rt.ones(3).to("cuda")'""": {
        "": "roots nodes edges run handles",
        "run": "code method framework version status message",
        "nodes": f"{NODE} observed count looped ending thread keys detail origin",
        "edges": f"{EDGE} observed",
    },
    f"run --load {shlex.quote(str(RECORDINGS / 'handles.recording.json'))} --handles": {
        "handles": "steps truncated",
        "handles.steps": "line source function depth resumed finished events tensors undefined",
        "handles.steps.events": "kind handle source operator impl storage count new_impl new_storage",
        "handles.steps.tensors": "impl count variables references autograd storage storage_count version "
        "base device values requires_grad grad_fn grad",
    },
}
RULES = """missing-kernel missing-structured-impl missing-structured-meta missing-delegate
missing-formula-helper missing-stub-kernel unknown-stub unknown-function unknown-schema wrong-namespace
no-implementation duplicate-registration argument-count unknown-python-name missing-device
broken-route unread-source"""


@pytest.fixture(autouse=True)
def _outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at(value, path):
    """Every object at a dotted path, through lists and leaving out nulls."""
    if isinstance(value, list):
        return [found for item in value for found in at(item, path)]
    if value is None or not path:
        return [value] * (value is not None)
    name, _, rest = path.partition(".")
    return at(value[name], rest)


def assert_fields(document, shapes):
    assert document["format"] == 1
    for path, fields in {"trees": "name root version", **shapes}.items():
        found = at(document, path)
        assert found and all(set(fields.split()) <= item.keys() for item in found), path


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_take_their_options_and_formats(cli, command):
    options, formats = COMMANDS[command]
    outcome = cli(command, "--help")
    assert outcome.code == 0 and set(options.split()) <= set(re.findall(r"[-\w]+", outcome.out))
    offered = re.search(r"--format\s+\{(.*?)\}", outcome.out)
    assert set(formats.split()) <= set(offered[1].split(",") if offered else ())


@pytest.mark.parametrize("line", DOCUMENTS, ids=lambda line: line[:10])
def test_json_has_its_fields(cli, line):
    assert_fields(cli(*shlex.split(line), "--format", "json").json(), DOCUMENTS[line])


def test_findings_and_warnings_have_their_fields(cli, tmp_path):
    source = '//- a.cpp\nTORCH_LIBRARY(a, m) { m.def("b(Tensor x) -> ()", &c); }\n#- d.py\ndef e(:\n'
    words = ["--src", tiny.write_tree(tmp_path, source), "--format", "json"]
    assert_fields(cli("index", *words).json(), {"warnings": "tree file line message"})
    outcome = cli("check", *words)
    assert outcome.code == 1
    assert_fields(json.loads(outcome.out), {"findings": "rule severity symbol key tree file line message"})


def test_rules_keep_their_names(cli, blend_tree, tmp_path):
    levels = "".join(f'{rule} = "warning"\n' for rule in RULES.split())
    (tmp_path / "opwalk.toml").write_text(f"trees = [{json.dumps(str(blend_tree))}]\n[check.rules]\n{levels}")
    assert cli("check").code == 0


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("--version", 0),
        ("trace nothing_has_this_name", 1),
        ("trace blend_kernel --src BLEND", 1),
        ("explain 'no such words are raised anywhere'", 1),
        ("run -c 'raise ValueError'", 1),
        ("run --max-steps 5 -c 'import reftensor as rt; rt.ones(3).to(\"cuda\")'", 1),
        ("run -c 'def'", 2),
        ("run --load absent.json", 2),
        ("trace add --device abacus", 2),
        ("trace add --src absent", 2),
        ("trace", 2),
    ],
)
def test_exit_codes(cli, blend_tree, line, code):
    assert cli(*shlex.split(line.replace("BLEND", shlex.quote(str(blend_tree))))).code == code


@pytest.mark.parametrize(
    ("name", "means"),
    [
        *((name, "aten::add.Tensor") for name in ("torch.add", "add", "aten::add", "aten::add.Tensor")),
        *((name, "aten::add.Tensor") for name in ("+", "torch.ops.aten.add.Tensor", "torch.Tensor.add()")),
        ("x.to(device)", "aten::_to_copy"),
        ("a @ b", "aten::mm"),
        ("x += y", "aten::add_.Tensor"),
        *((name, "copy_stub") for name in ("copy_impl", "at::native::copy_", "copy_stub")),
        *((name, "MmBackward0") for name in ("MmBackward0", "grad_fn=<MmBackward0>")),
    ],
)
def test_forms_of_names(cli, name, means):
    assert means in [node["name"] for node in cli("trace", name, "--format", "json").json()["nodes"]]


@pytest.mark.parametrize(
    "device", ["cpu", "cuda", "mps", "xpu", "hip", "hpu", "mtia", "meta", "vulkan", "metal", "privateuse1"]
)
def test_devices(cli, device):
    assert cli("trace", "Tensor.to", "--device", device).code == 0


def test_environment_variables(cli, blend_tree, tmp_path, monkeypatch):
    for name, value in {"SRC": blend_tree, "CACHE": tmp_path / "cache", "JOBS": 1}.items():
        monkeypatch.setenv(f"OPWALK_{name}", str(value))
    assert cli("index", "--format", "json").json()["trees"][0]["root"] == str(blend_tree)
    assert any((tmp_path / "cache").iterdir())


def test_the_python_api(blend_tree):
    def has(value, kind, fields):
        return isinstance(value, kind) and isinstance(value, tuple) and {*fields.split()} <= {*value._fields}

    calls = []
    with opwalk.open_index(
        tiny.write_framework("fresh", tiny.BLEND), progress=lambda *told: calls.append(told)
    ):
        assert [type(part) for part in calls[0]] == [str, int, int]
    index = opwalk.open_index(str(blend_tree))
    graph = index.trace(name="torch.blend", device="cuda", to=None, backward=False, unfold_all=False)
    assert has(graph, opwalk.Graph, "trees roots nodes edges notes") and isinstance(index, opwalk.Index)
    assert has(index.trees[0], opwalk.Tree, "name root version") and index.trees[0].root == blend_tree
    assert has(graph.nodes[graph.roots[0]], opwalk.Node, NODE)
    assert has(graph.edges[0], opwalk.Edge, f"source target {HOP}")
    assert (graph.nodes[graph.roots[0]].kind, graph.edges[0].kind) == ("python", "bind")
    described = index.trace(name="torch.blend(f32[2], f32[2])", assume={"threads": 1})
    assert has(described, opwalk.Graph, "raises result assumed") and described.edges[0].certain
    assert has(described.result, opwalk.Result, "dtype shape") and "message" in opwalk.Failure._fields
    assert issubclass(opwalk.NotReachedError, opwalk.NotFoundError)
    (table,) = index.table(name="blend")
    assert has(table, opwalk.DispatchTable, "operator rows")
    assert has(table.rows[0], opwalk.TableRow, TABLE["rows"]) and table.rows[0].reason == "direct"
    (kernel,) = index.search(text="blend_elements", limit=1)
    assert has(index.show(name=kernel)[0], opwalk.Definition, "node text")
    assert index.callers(name=kernel, device="cuda", unfold_all=True).roots
    assert kernel.id in index.export().nodes
    index.close()
    assert inspect.signature(opwalk.installed_source).parameters["python"].default is None
    assert issubclass(opwalk.AmbiguousError, opwalk.NotFoundError)
    assert all(issubclass(error, opwalk.OpwalkError) for error in (opwalk.InputError, opwalk.NotFoundError))
