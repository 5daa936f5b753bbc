"""Each command on `tiny.BLEND`, in text and JSON."""

import os
import re

import pytest

import tiny

NATIVE = "aten/src/ATen/native"


@pytest.fixture
def ask(cli, blend_tree):
    return lambda *words: cli(*words, "--src", blend_tree)


def names(answer):
    return [node["name"] for node in answer["nodes"]]


def test_trace_names_the_tree_and_gives_each_hop_a_place(ask, blend_tree):
    code, out, err = ask("trace", "Tensor.blend", "--device", "cuda")
    assert (code, err) == (0, "")
    assert out.startswith(f"pytorch 1.2.3 ({blend_tree})")
    assert out.splitlines()[1] == "as f32[32, 32].blend(f32[32, 32])"
    assert re.findall(r"^[ └]*(\S.*?)  +\w+/(\S+:\d+)$", out, re.MULTILINE) == [
        ("Tensor.blend → aten::blend → blend", "Blend.cpp:4"),
        ("blend_stub [stub] → blend_kernel → blend_elements [kernel]", "BlendKernel.cu:3"),
    ]
    assert "self.numel() > 0 (1024)" in out
    assert "\x1b" not in out


def test_trace_as_json_is_a_closed_graph_with_cited_edges(ask, blend_tree):
    answer = ask("trace", "Tensor.blend", "--device", "cuda", "--format", "json").json()
    nodes = {node["id"]: node for node in answer["nodes"]}
    assert (answer["format"], answer["trees"]) == (
        1,
        [{"name": "pytorch", "root": str(blend_tree), "version": "1.2.3"}],
    )
    assert [nodes[root]["name"] for root in answer["roots"]] == ["Tensor.blend"]
    hops = [(nodes[edge["to"]]["kind"], edge["kind"], edge["key"], edge["line"]) for edge in answer["edges"]]
    assert hops == [
        ("binding", "bind", None, 1),
        ("operator", "call", None, 1),
        ("function", "dispatch", "CUDA", 4),
        ("stub", "call", None, 6),
        ("function", "dispatch", "CUDA", 9),
        ("kernel", "launch", None, 7),
    ]
    assert all(edge["main"] and edge["from"] in nodes for edge in answer["edges"])
    assert answer["edges"][3]["guard"] == "self.numel() > 0"


def test_a_device_leaves_out_the_others_kernels(ask):
    def kernel_files(*words):
        answer = ask("trace", "torch.blend", *words, "--format", "json").json()
        return {os.path.basename(n["file"]) for n in answer["nodes"] if n["name"] == "blend_kernel"}

    assert kernel_files() == {"BlendKernel.cpp", "BlendKernel.cu"}
    assert kernel_files("--device", "cpu") == {"BlendKernel.cpp"}
    assert kernel_files("--device", "CUDA:0", "--all") == {"BlendKernel.cu"}
    assert "no kernel for MPS" in ask("trace", "torch.blend", "--device", "mps").out


@pytest.mark.parametrize("target", ["blend_stub", "native/Blend.cpp:3"])
def test_trace_to_stops_at_the_target(ask, target):
    assert names(ask("trace", "torch.smooth", "--to", target, "--format", "json").json())[-1] == "blend_stub"


def test_trace_backward_goes_through_the_formula(ask):
    found = names(ask("trace", "torch.blend", "--backward", "--format", "json").json())
    assert found[2:5] == ["aten::blend", "BlendBackward0", "aten::smooth"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("torch.Tensor.blend()", "Tensor.blend"),
        ("x.blend(y)", "Tensor.blend"),
        ("blend", "aten::blend"),
        ("at::blend", "aten::blend"),
        ("torch.ops.aten.blend.default", "aten::blend"),
        ("at::native::blend", "blend"),
        ("grad_fn=<BlendBackward0>", "BlendBackward0"),
        ("BlendKernel.cu:7", "blend_kernel"),
    ],
)
def test_names_as_people_type_them(ask, typed, meant):
    assert ask("show", typed, "--format", "json").json()["definitions"][0]["node"]["name"] == meant


def test_callers_lists_public_names_nearest_first(ask):
    answer = ask("callers", "blend_elements", "--all", "--format", "json").json()
    roots = [node["name"] for root in answer["roots"] for node in answer["nodes"] if node["id"] == root]
    assert (set(roots[:2]), roots[2:]) == ({"Tensor.blend", "torch.blend"}, ["torch.smooth"])
    assert f"{NATIVE}/cuda/BlendKernel.cu:3" in ask("callers", "blend_elements").out
    assert ask("callers", "torch.smooth").code == 1


def test_table_gives_each_keys_kernel_and_the_reason(ask):
    lines = [line.split() for line in ask("table", "torch.smooth").out.splitlines()]
    assert ["CUDA", "smooth", "alias", "CompositeImplicitAutograd", f"{NATIVE}/Blend.cpp:10"] in lines
    (table,) = ask("table", "blend", "--format", "json").json()["tables"]
    rows = {row["key"]: row for row in table["rows"]}
    assert (rows["CPU"]["reason"], rows["CPU"]["kernel"]["qualified"]) == ("direct", "at::native::blend")
    assert rows["CPU"]["registration"] == {"tree": 0, "file": f"{NATIVE}/native_functions.yaml", "line": 4}
    assert rows["MPS"] == {
        "key": "MPS",
        "reason": "none",
        "via": None,
        "note": None,
        "dtypes": None,
        "kernel": None,
        "registration": None,
    }


def test_search_forgives_a_typo(ask):
    assert f"{NATIVE}/cuda/BlendKernel.cu:3" in ask("search", "blend_elemnts").out.splitlines()[2]
    matches = ask("search", "blend", "--limit", "2", "--format", "json").json()["matches"]
    assert len(matches) == 2
    assert ask("search", "qqqqqq") == (1, "", "opwalk: no name is like 'qqqqqq'\n")


def test_show_prints_numbered_source(ask):
    source = ["Tensor smooth(const Tensor& self) {", "  return self.blend(self);", "}"]
    assert ask("show", "at::native::smooth").out.splitlines()[-3:] == [
        f"{number:>5} {line}" for number, line in enumerate(source, 10)
    ]
    (shown,) = ask("show", "at::native::smooth", "--format", "json").json()["definitions"]
    assert shown["source"] == "\n".join(source)


def test_export_holds_every_key_as_registered(ask):
    answer = ask("export").json()
    ids = {node["id"]: node["name"] for node in answer["nodes"]}
    assert all(edge["from"] in ids and edge["to"] in ids for edge in answer["edges"])
    keys = {edge["key"] for edge in answer["edges"] if ids[edge["from"]] == "aten::blend"}
    assert keys == {"CPU", "CUDA", "Autograd", None}
    assert "blend_elements" in ask("export", "--format", "text").out


def test_index_says_what_it_did_and_an_edit_shows_in_the_next_answer(cli, tmp_path):
    root = tiny.write_framework(tmp_path, tiny.BLEND)
    assert "9 files indexed" in cli("index", "--src", root).out
    assert "9 files already up to date" in cli("index", "--src", root).out
    tiny.write_tree(root, "//- native/New.cpp\nvoid fresh() {}\n")
    assert cli("show", "fresh", "--src", root).code == 0
    answer = cli("index", "--src", root, "--format", "json").json()
    assert (answer["files"], answer["nodes"]["kernel"], answer["warnings"]) == (10, 1, [])


def test_the_tree_is_chosen_by_flag_then_variable_then_the_current_folder(cli, tmp_path, monkeypatch):
    flag, variable, current = (tiny.write_framework(tmp_path / name) for name in "abc")

    def chosen(*words):
        return cli("index", *words, "--format", "json").json()["trees"][0]

    monkeypatch.chdir(tmp_path)
    assert chosen()["name"] == "reftensor"
    monkeypatch.chdir(current / "torch")
    assert chosen()["root"] == str(current)
    monkeypatch.setenv("OPWALK_SRC", str(variable))
    assert chosen()["root"] == str(variable)
    assert chosen("--src", flag)["root"] == str(flag)


def test_an_unknown_name_gets_suggestions(ask):
    code, out, err = ask("trace", "torch.smoth")
    assert (code, out) == (1, "")
    assert err.splitlines()[0] == "opwalk: nothing is named 'torch.smoth'; did you mean:"
    assert err.splitlines()[1].split()[0] == "torch.smooth"


def test_an_ambiguous_name_lists_places_that_each_settle_it(ask):
    code, out, err = ask("trace", "blend_kernel")
    places = [line.split()[-1] for line in err.splitlines()[1:]]
    assert (code, out) == (1, "")
    assert places == [f"{NATIVE}/cpu/BlendKernel.cpp:3", f"{NATIVE}/cuda/BlendKernel.cu:6"]
    assert [ask("trace", place).code for place in places] == [0, 0]
    assert "blend_elements" in ask("trace", "blend_kernel", "--device", "cuda").out


def test_no_route_names_an_operator_rather_than_one_of_its_overloads(cli):
    code, _, err = cli("trace", "aten::alias", "--to", "aten::to")
    assert code == 1
    assert "no route leads from aten::alias to aten::to\n" in err


def test_a_table_marks_generated_kernels(cli):
    rows = {line.split()[0]: line for line in cli("table", "aten::cholesky").out.splitlines() if line}
    assert rows["Autograd"].endswith("generated")
    assert not rows["CPU"].endswith("generated")
