"""What a word in an editor means and where it leads, without the protocol."""

import venv
from pathlib import Path

import pytest

import opwalk
import tiny
from opwalk.api.editing import Navigator
from opwalk.api.serving import Snapshots
from opwalk.base.editing import Cursor, Jump
from opwalk.frameworks.pytorch import terms
from opwalk.view.hover import hover_markdown

SCRIPT = Path("/nowhere/script.py")
KERNELS = [
    "blend_kernel BlendKernel.cpp:3",
    "blend_kernel BlendKernel.cu:6",
    "blend_elements BlendKernel.cu:3",
]


@pytest.fixture(scope="module")
def blend(blend_tree):
    with opwalk.open_index(blend_tree) as index:
        yield Navigator(index)


def cursor_in(text, path=SCRIPT):
    """`|` marks it."""
    before = text.partition("|")[0].replace("\r\n", "\n").split("\n")
    return {path: text.replace("|", "", 1)}, Cursor(path, len(before), len(before[-1]))


def jump(navigator, text, path=SCRIPT, kind=Jump.DEFINITION):
    return [
        f"{spot.word} {spot.path.name}:{spot.line}" for spot in navigator.jump(*cursor_in(text, path), kind)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "import torch as t\nt.ble|nd(a, b)",
        "from torch import blend as mix\nm|ix(a, b)",
        "\ufeffimport torch; torch.blend|(a, b)\r\n",
        "import torch\r\n# \x0c\u2028\r\nprint('é😀', torch.ops.aten.|blend)",
        "import torch\ndef f(x):\n    return (x.smooth()\n        .ble|nd(x))",
        "import torch\nclass A:\n    def f(self):\n        self.weight.ble|nd(1)",
        "import torch\ndef typing(x):\n    y = g(x).ble|nd(x,\ndef other(): pass",
        "import torch\nx = []\ndef f(x):\n    x.ble|nd(x)",
    ],
)
def test_a_name_in_a_script_leads_to_the_kernels(blend, text):
    assert jump(blend, text)[:3] == KERNELS


@pytest.mark.parametrize(
    "text",
    [
        "import torch\n# torch.ble|nd",
        "import torch\n'torch.ble|nd'",
        "import torch\nf(ble|nd=1)",
        "import os\nx.ble|nd(y)",
        "import torch, other\nother.ble|nd(y)",
        "import torch, numpy as np\na = np.ones(3); a.ble|nd(a)",
        "import torch\nfrom PIL import Image\ndef f(a: Image.Image):\n    a.ble|nd(a)",
        "import torch\nm = Mixer()\nm.ble|nd(1)",
        "import torch\nclass A:\n    def f(self):\n        self.ble|nd(1)",
    ],
)
def test_what_is_no_call_of_the_framework_gets_no_answer(blend, text):
    assert jump(blend, text) == []


def test_a_method_that_lists_have_too_needs_a_known_tensor(index_of):
    navigator = Navigator(index_of(tiny.BLEND.replace("blend", "sort")))
    assert jump(navigator, "import torch\ndef f(x):\n    x.so|rt()") == []
    assert jump(navigator, "import torch\ndef f(x: torch.Tensor):\n    x.so|rt()")
    assert jump(navigator, "import torch\nx = torch.smooth(y) + 1\nx.so|rt()")


def test_unsaved_lines_move_both_the_question_and_the_answer(blend, blend_tree):
    file = blend_tree / "aten/src/ATen/native/Blend.cpp"
    edited = "\n\n" + file.read_text().replace("  return self.blend(", "  int a;\n  return self.ble|nd(")
    assert jump(blend, edited, file) == [*KERNELS, "blend Blend.cpp:6"]
    typed = file.read_text().replace("  return self;", "  at::smo|oth(self);\n  return self;")
    assert "smooth native_functions.yaml:5" in jump(blend, typed, file, Jump.DECLARATION)


def test_a_derivatives_entry_leads_to_its_operator_and_its_formulas_calls(blend, blend_tree):
    file = blend_tree / "tools/autograd/derivatives.yaml"
    assert jump(blend, file.read_text().replace("blend", "ble|nd", 1), file)[:3] == KERNELS
    assert "smooth Blend.cpp:10" in jump(blend, file.read_text().replace("smooth", "smo|oth"), file)


def test_an_extensions_own_kernel_comes_before_the_operators_that_it_calls(index_of):
    extension = """
    //- op.cpp
    at::Tensor twice_cpu(const at::Tensor& x) { return at::blend(x, x); }
    at::Tensor thrice(const at::Tensor& x) { return x; }
    TORCH_LIBRARY(mine, m) { m.def("twice(Tensor x) -> Tensor"); }
    TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("twice", &twice_cpu); }
    PYBIND11_MODULE(mine_ext, m) { m.def("triple", &thrice); }
    """
    navigator = Navigator(index_of(tiny.BLEND, extension))
    assert jump(navigator, "import torch\ntorch.ops.mine.tw|ice(x)")[0] == "twice_cpu op.cpp:1"
    assert jump(navigator, "import mine_ext\nmine_ext.tri|ple(x)") == ["thrice op.cpp:2"]


def test_with_no_tree_at_hand_it_reads_the_installed_wheel_until_one_is_configured(
    tmp_path, monkeypatch, blend_tree
):
    venv.create(tmp_path / "env", symlinks=True)
    wheel = f"#- {terms.WHEEL.marker}\n{tiny.split(tiny.BLEND)[terms.PYTORCH.marker]}#- torch/__init__.py\n"
    tiny.write_tree(next((tmp_path / "env").glob("lib/*/site-packages")), wheel)
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    monkeypatch.setattr("sys.executable", str(tmp_path / "env/bin/python"))
    monkeypatch.chdir(tmp_path)
    snapshots = Snapshots()
    workspace = snapshots.find()
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    navigator = Navigator(workspace.snapshot())
    text = "import torch\ntorch.ble|nd(a, b)"
    assert jump(navigator, text) == ["blend native_functions.yaml:4"]
    assert "opwalk source get" in hover_markdown(navigator.summary(*cursor_in(text)))
    (tmp_path / "opwalk.toml").write_text(f'trees = ["{blend_tree}"]\n')
    assert snapshots.find().trees[0].root == blend_tree
