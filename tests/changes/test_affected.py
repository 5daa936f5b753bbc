"""`opwalk affected`, from files, lines and git revisions."""

import shlex

import pytest

import opwalk
import tiny
from opwalk.features.changes import affected as feature
from opwalk.features.changes import mentions

TREE = """
#- native/native_functions.yaml
- func: blend(Tensor self) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: blend
- func: blend_backward(Tensor grad) -> Tensor
  dispatch:
    CPU: blend_backward
- func: smooth(Tensor self) -> Tensor
- func: paint(Tensor self) -> Tensor
- func: scale(Tensor self) -> Tensor
  dispatch:
    CPU: scale_cpu
#- tools/autograd/derivatives.yaml
- name: blend(Tensor self) -> Tensor
  self: at::blend_backward(grad)
- name: scale(Tensor self) -> Tensor
  self: grad
//- native/Blend.h
#define LANES 4
#define STEP (LANES * 2)
namespace at::native {
DECLARE_DISPATCH(void (*)(const Tensor&), blend_stub);
struct Weights {
  float first;
};
}
//- native/Blend.cpp
#include <ATen/native/Blend.h>
namespace at::native {
DEFINE_DISPATCH(blend_stub);
Tensor blend(const Tensor& self) {
  blend_stub(self.device().type(), self);
  return self;
}
Tensor blend_backward(const Tensor& grad) {
  Weights weights;
  return grad;
}
Tensor smooth(const Tensor& self) { return self.blend(); }
Tensor paint(const Tensor& self) {
  self.blend();
  return self;
}
}
//- native/Scale.cpp
namespace at::native {
constexpr int LANES = 1;
void prepare(const Tensor& self) {}
Tensor scale_cpu(const Tensor& self) {
  prepare(self);
  int lanes = LANES;
  return self;
}
}
//- native/cpu/BlendKernel.cpp
#include <ATen/native/Blend.h>
namespace at::native {
static void blend_kernel(const Tensor& self) {
  for (int i = 0; i < STEP; ++i) {}
}
REGISTER_DISPATCH(blend_stub, &blend_kernel);
}
//- native/cuda/BlendKernel.cu
#include <ATen/native/Blend.h>
namespace at::native {
static void blend_kernel(const Tensor& self) {}
REGISTER_DISPATCH(blend_stub, &blend_kernel);
}
#- torch/nn/__init__.py
import torch
class Blend:
    def forward(self, x):
        return torch.blend(x)
#- torch/testing/_internal/common_methods_invocations.py
op_db = [
    OpInfo("blend", variant_test_name="soft"),
    UnaryUfuncInfo("scale"),
]
unary = [op for op in op_db if isinstance(op, UnaryUfuncInfo)]
#- torch/testing/_internal/common_modules.py
import torch
module_db: list = [ModuleInfo(torch.nn.Blend)]
#- test/test_ops.py
class TestCommon:
    @ops(op_db)
    def test_out(self, device, op): ...
    @modules(module_db)
    def test_forward(self, device, module): ...
#- test/run_test.py
#- test/test_unary.py
class TestUnary:
    @ops(unary)
    def test_values(self, device, op): ...
#- test/test_blend.py
import numpy as np
from torch import blend as mix
class TestDevices:
    def _check(self, x):
        mix(x)
    def test_blend(self, device):
        make(device).blend()
    def test_by_helper(self, device):
        self._check(1)
    @onlyCPU
    def test_blend_on_cpu(self, device):
        mix(1)
class TestOthers:
    def test_numpy(self):
        np.blend("torch.blend")  # x.blend()
instantiate_device_type_tests(TestDevices, globals())
"""
BLEND = ["aten::blend", "aten::smooth"]


def names(reached):
    return [each.node.name for each in reached]


def since(checkout):
    with opwalk.open_index(checkout.root) as index:
        return index.affected(since="HEAD")


def test_a_kernel_file_reaches_its_operator_its_wrappers_and_their_tests(index):
    impact = index.affected("BlendKernel.cu")
    assert names(impact.operators) == BLEND
    assert names(impact.python) == ["Tensor.blend", "torch.blend", "nn.Blend", "torch.smooth"]
    assert names(impact.indirect) == ["aten::paint", "torch.paint"]
    assert [node.name for node in impact.operators[0].route] == [
        "aten::blend",
        "blend",
        "blend_stub",
        "blend_kernel",
    ]
    assert [(test.file, test.name) for test in impact.tests] == [
        ("test/test_blend.py", "TestDevices.test_blend"),
        ("test/test_ops.py", "*_blend_soft_*"),
        ("test/test_ops.py", "*_nn_Blend_*"),
        ("test/test_blend.py", "TestDevices.test_by_helper"),
    ]
    assert [shlex.split(command)[2:] for command in impact.commands] == [
        ["-k", "(_blend_soft_ or _nn_Blend_) and cuda"],
        ["-k", "(test_blend or test_by_helper) and cuda"],
    ]
    assert "TestDevices.test_blend_on_cpu" in [test.name for test in index.affected("BlendKernel.cpp").tests]


def test_an_entry_runs_in_the_files_whose_lists_hold_its_kind(index):
    assert [test.file for test in index.affected("Scale.cpp").tests] == [
        "test/test_ops.py",
        "test/test_unary.py",
    ]


def test_a_list_that_asks_for_an_option_holds_only_the_entries_that_turn_it_on(index_of):
    source = TREE.replace('Info("scale")', 'Info("scale", supports_sparse=True)')
    source += """#- test/test_sparse.py
sparse = [op for op in op_db if op.supports_sparse]
@ops(sparse)
def test_layout(op): ...
"""
    index = index_of(source)
    assert "test/test_sparse.py" in [test.file for test in index.affected("Scale.cpp").tests]
    assert "test/test_sparse.py" not in [test.file for test in index.affected("BlendKernel.cu").tests]


def test_a_test_that_is_named_after_a_module_is_among_the_closest(index_of):
    index = index_of(
        TREE + "#- test/test_layers.py\nimport torch\ndef test_Blend_twice(): torch.nn.Blend()\n"
    )
    tests = [test.name for test in index.affected("BlendKernel.cpp").tests]
    assert tests.index("test_Blend_twice") < tests.index("*_blend_soft_*")


@pytest.mark.parametrize(
    ("place", "operators"),
    [
        ("Blend.cpp:12", ["aten::smooth"]),
        ("Blend.cpp:12-14", ["aten::paint", "aten::smooth"]),
        ("Blend.h:1", BLEND),  # through another macro, and not to the constant of that name
        ("Blend.h:6", ["aten::blend_backward", *BLEND]),
        ("Scale.cpp:2", ["aten::scale"]),
        ("BlendKernel.cu:4", BLEND),
        ("native_functions.yaml:12", ["aten::scale"]),
        ("derivatives.yaml:4", ["aten::scale"]),
        ("aten/src/ATen/native/cuda", BLEND),
    ],
)
def test_lines_of_each_kind(index, place, operators):
    assert names(index.affected([place]).operators) == operators


def test_a_backward_kernel_is_tested_through_its_forward_operator(index):
    impact = index.affected("Blend.cpp:9")
    assert [each.is_backward for each in impact.operators] == [False, True, True]
    assert "*_blend_soft_*" in [test.name for test in impact.tests]


@pytest.mark.parametrize(
    ("file", "old", "new", "operators", "note"),
    [
        ("Scale.cpp", "lanes = LANES", "lanes = 2", ["aten::scale"], ""),
        ("Blend.cpp", "  self.blend();\n", "", ["aten::paint"], ""),
        ("Blend.cpp", "DEFINE_", "// why\n\nDEFINE_", [], "no code has changed"),
        (
            "Scale.cpp",
            "void prepare(const Tensor& self) {}\n",
            "",
            ["aten::scale"],
            "deleted: at::native::prepare",
        ),
        (
            "Blend.cpp",
            "Tensor smooth(const Tensor& self) { return self.blend(); }",
            "",
            ["aten::smooth"],
            "deleted",
        ),
        ("BlendKernel.cu", "REGISTER_DISPATCH(blend_stub, &blend_kernel);", "", BLEND, ""),
        ("Blend.h", "#define LANES 4\n", "", BLEND, ""),
        (
            "native_functions.yaml",
            "- func: paint(Tensor self) -> Tensor\n",
            "",
            ["aten::paint"],
            "deleted: aten::paint",
        ),
        ("derivatives.yaml", "- name: scale(Tensor self) -> Tensor\n  self: grad\n", "", ["aten::scale"], ""),
    ],
)
def test_edits_since_a_revision(checkout_of, file, old, new, operators, note):
    checkout = checkout_of(TREE)
    checkout.edit(file, old, new)
    impact = since(checkout)
    assert names(impact.operators) == operators
    assert note in " ".join(impact.notes) and bool(note) == bool(impact.notes)


def test_deleted_new_and_unread_files_and_edited_tests(checkout_of):
    checkout = checkout_of(TREE)
    assert since(checkout).tests == ()
    checkout.file("Scale.cpp").unlink()
    checkout.edit("test_blend.py", "np.blend(", "np.mix(")
    tiny.write_tree(checkout.root, "#- notes.rst\nwords\n#- torch/extra.py\ndef added(): ...\n")
    impact = since(checkout)
    assert names(impact.operators) == ["aten::scale"] and "torch.extra.added" in names(impact.python)
    assert (impact.tests[0].name, impact.tests[0].reaches) == ("TestOthers.test_numpy", None)
    assert impact.notes[-1].endswith("unknown: notes.rst")


def test_a_deleted_function_is_not_confused_with_its_namesakes(checkout_of):
    namesake = "namespace {\nvoid prepare() {}\n}\nTensor paint(const Tensor& self) {\n  prepare();"
    checkout = checkout_of(TREE.replace("Tensor paint(const Tensor& self) {", namesake))
    checkout.edit("Scale.cpp", "void prepare(const Tensor& self) {}\n", "")
    assert names(since(checkout).operators) == ["aten::scale"]


def test_a_python_constant_reaches_the_functions_that_import_it(index_of):
    source = """
    #- torch/sizes.py
    LIMIT = 4
    #- torch/a.py
    from torch.sizes import (
        LIMIT,
    )
    def uses(): return LIMIT
    def other(): return 1
    #- torch/b.py
    from torch.sizes import something
    def own(LIMIT): return LIMIT
    """
    assert names(index_of(source).affected("sizes.py:1").python) == ["torch.a.uses"]


def test_a_repositorys_filters_are_not_run(checkout_of, tmp_path):
    checkout = checkout_of(TREE)
    checkout.git("config", "filter.mark.clean", f"touch {tmp_path / 'ran'}; cat")
    (checkout.root / ".git/info/attributes").write_text("* filter=mark\n")
    checkout.edit("Scale.cpp", "= 1", "= 2")
    assert names(since(checkout).operators) == ["aten::scale"] and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("module", "limit", "place"),
    [(feature, "_MOST_OPERATORS", "Blend.cpp"), (mentions, "MOST_USING_FILES", "Blend.h")],
)
def test_what_everything_uses_says_so_and_lists_nothing(index, monkeypatch, module, limit, place):
    monkeypatch.setattr(module, limit, 1)
    impact = index.affected(place)
    assert impact.is_widespread and not (impact.operators or impact.tests)
    assert impact.commands[0].endswith("&& python test/run_test.py")


def test_tests_are_read_when_first_asked_for_and_then_only_after_an_edit(tmp_path):
    root, read = tiny.write_framework(tmp_path, TREE), []
    with opwalk.open_index(root) as index:
        for expected in (6, 0, 1):
            read.clear()
            index.affected("Scale.cpp", progress=lambda *told: read.append(told))
            assert len(read) == expected
            if not expected:
                tiny.write_tree(root, "#- test/test_unary.py\n")


def test_text_and_json(cli, index):
    words = ("affected", "BlendKernel.cu", "--src", index.trees[0].root)
    assert "aten::blend   → blend → blend_stub → blend_kernel" in cli(*words).out
    document = cli(*words, "--format", "json").json()
    assert document["operators"] == BLEND and document["routes"]["aten::blend"][-1]["line"] == 3
    assert document["tests"][1]["entry"]["line"] == 2


def test_bad_input_is_refused_by_name(cli, index, checkout_of):
    plain, checkout = index.trees[0].root, checkout_of(TREE).root
    for root, words, message in (
        (plain, [], "name the files"),
        (plain, [__file__], "is outside the trees"),
        (plain, ["Absent.cpp"], "no such file"),
        (plain, ["Scale.cpp:99"], "has lines 1 to 9"),
        (plain, ["--since", "HEAD"], "is not a git checkout"),
        (checkout, ["--since", "main~9"], "'main~9' is not a revision"),
    ):
        outcome = cli("affected", *words, "--src", root)
        assert outcome.code == 2 and message in outcome.err, words


def test_a_packages_examples_are_no_public_names(index_of):
    calling = "import torch\ndef run(x):\n    return torch.tint(x)\n"
    index = index_of(f"""
#- native/native_functions.yaml
- func: tint(Tensor self) -> Tensor
//- native/Tint.cpp
namespace at::native {{ Tensor tint(const Tensor& self) {{ return self; }} }}
#- torch/hues.py
{calling}
#- torch/examples/hues.py
{calling}
""")
    impact = index.affected("Tint.cpp")
    assert names([*impact.python, *impact.indirect]) == ["torch.tint", "torch.hues.run"]
