"""Which kernel serves the Meta and Autograd keys."""

import pytest

import tiny
from opwalk import open_index
from tiny import main_route

YAML = """
- func: fill(Tensor self) -> Tensor
  dispatch:
    CPU, Meta: fill
  autogen: fill.out
- func: fill_(Tensor(a!) self) -> Tensor(a!)
  variants: method
  dispatch:
    CPU: fill_
- func: put_(Tensor(a!) self) -> Tensor(a!)
  dispatch:
    CPU: put_
- func: special_zeta(Tensor self) -> Tensor
  dispatch:
    CPU, Meta: fill
- func: kept(Tensor self) -> Tensor
  dispatch:
    CPU, Meta: fill
- func: view(Tensor(a) self) -> Tensor(a)
  dispatch:
    CPU, Meta: fill
- func: matmul(Tensor self) -> Tensor
  dispatch:
    CompositeImplicitAutograd: matmul
    NestedTensorCPU: fill
- func: silu(Tensor self) -> Tensor
  dispatch:
    CompositeImplicitAutograd: matmul
    CPU: fill
"""
FRAMEWORK = f"""
#- native/native_functions.yaml{YAML}
//- native/Kernels.cpp
namespace at::native {{
Tensor fill(const Tensor& self) {{ return self; }}
Tensor matmul(const Tensor& self) {{ return self; }}
}}
//- aten/src/ATen/core/Fallbacks.cpp
void not_implemented() {{}}
TORCH_LIBRARY_IMPL(_, AutogradCPU, m) {{ m.fallback(&not_implemented); }}
"""
ACTIVATION = """
#- torch/_meta_registrations.py
import torch
aten = torch.ops.aten
def activate_meta():
    for op in table:
        if op.name() in {"aten::kept"}:
            pass
"""
REFERENCES = """
#- torch/_refs/__init__.py
import torch
aten = torch.ops.aten
"""


def row(index, operator, key):
    (found,) = [row for row in index.table(operator)[0].rows if row.key == key]
    return found.kernel and found.kernel.name.rpartition(".")[2], found.reason


def test_a_decomposition_replaces_the_meta_kernel_unless_activation_passes_over_it(index_of):
    decomposed = "@register_decomposition([aten.fill, aten.kept, aten.view, aten.matmul])\ndef ref(x): pass"
    index = index_of(FRAMEWORK + ACTIVATION + REFERENCES + decomposed)
    assert (
        row(index, "aten::fill.default", "Meta") == row(index, "aten::fill.out", "Meta") == ("ref", "direct")
    )
    assert row(index, "kept", "Meta") == row(index, "view", "Meta") == ("fill", "direct")
    assert row(index, "matmul", "Meta") == ("matmul", "alias")
    graph = index.trace("aten::fill.default", device="meta")
    assert [node.name for node in graph.nodes.values()] == ["aten::fill", "torch._refs.ref"]
    assert [edge.key for edge in graph.edges] == ["Meta"]
    assert "torch.fill" in {
        node.name for node in index.callers("torch._refs.ref", device="meta").nodes.values()
    }


def test_a_meta_function_wins_over_a_decomposition(index_of):
    meta = "@register_meta(aten.fill)\ndef shape(x): pass\n"
    decomposed = "@register_decomposition(aten.fill)\ndef ref(x): pass"
    index = index_of(FRAMEWORK + ACTIVATION + meta + REFERENCES + decomposed)
    assert row(index, "aten::fill.default", "Meta") == ("shape", "direct")


def test_a_decomposition_in_another_table_or_a_later_module_is_no_meta_kernel(index_of):
    own_table = "@register_decomposition(aten.fill, registry=mine)\ndef ref(x): pass\n"
    later = "#- torch/compiler.py\nimport torch\n@register_decomposition(torch.ops.aten.fill)\ndef f(x): pass"
    index = index_of(FRAMEWORK + ACTIVATION + REFERENCES + own_table + later)
    assert row(index, "aten::fill.default", "Meta") == ("fill", "direct")


def test_before_activation_existed_a_decomposition_only_filled_a_gap(index_of):
    decomposed = "@register_decomposition([aten.fill, aten.put_])\ndef ref(x): pass"
    index = index_of(
        FRAMEWORK.replace("CPU, Meta: fill\n  autogen", "CPU: fill\n  autogen") + REFERENCES + decomposed
    )
    assert row(index, "aten::fill.default", "Meta") == ("ref", "direct")
    assert row(index, "aten::fill.out", "Meta") == ("fill_out", "alias")
    assert row(index, "put_", "Meta") == ("wrapper_Meta_put_", "direct")


def test_helpers_register_once_for_each_use(index_of):
    helpers = """
def _make_inplace(fn):
    def _fn(a):
        return fn(a)
    name = f"{fn.__name__}_"
    return register_decomposition(getattr(aten, name))(_fn)
def _make_reference(kind, aten_op=infer, wanted=True):
    def inner(prim):
        if aten_op is infer:
            aten_op = utils.get_aten_op(prim, prim.__name__)
        if aten_op is not None and wanted:
            register_decomposition(aten_op)(prim)
    return inner
@_make_reference(DEFAULT)
def fill(a): pass
@_make_reference(DEFAULT, wanted=False)
def special_zeta(a): pass
fill_ = _make_inplace(fill)
#- torch/_refs/special.py
from torch._refs import _make_elementwise_binary_reference
from torch._decomp import register_decomposition
import torch
@_make_elementwise_binary_reference(INT_TO_FLOAT)
def zeta(a, b): pass
"""
    index = index_of(FRAMEWORK + ACTIVATION + REFERENCES + helpers)
    assert row(index, "aten::fill.default", "Meta") == ("fill", "direct")
    assert index.table("aten::fill.default")[0].rows[3].kernel.kind == "python"
    assert row(index, "special_zeta", "Meta") == ("zeta", "direct")
    route = main_route(index.trace("Tensor.fill_", device="meta", to="torch._refs.fill"))
    assert route[2:] == ["aten::fill_", "torch._refs.fill_", "torch._refs.fill"]


def test_an_in_place_operator_gets_a_generated_meta_kernel(index_of):
    assert row(index_of(FRAMEWORK), "put_", "Meta") == ("wrapper_Meta_put_", "direct")


def test_autograd_runs_a_composite_only_where_the_backend_has_no_kernel(index_of):
    index = index_of(FRAMEWORK)
    assert row(index, "matmul", "Autograd") == ("matmul", "alias")
    rows = {row.key: row for row in index.table("matmul")[0].rows}
    assert (rows["Autograd"].via, rows["AutogradNestedTensor"].via) == (
        "CompositeImplicitAutograd",
        "Autograd",
    )
    assert "AutogradCUDA" not in rows
    assert row(index, "silu", "Autograd") == ("silu", "direct")
    assert row(index, "silu", "AutogradCUDA") == ("matmul", "alias")


EXTENSION = """
//- ops.cpp
at::Tensor twice(const at::Tensor& x) { return x; }
TORCH_LIBRARY(mine, m) { m.def("twice(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("twice", &twice); }
#- mine/__init__.py
import torch
@torch.library.register_fake("mine::twice")
def fake(x): pass
@torch.library.custom_op("mine::bare", mutates_args=())
def bare(x): pass
@torch.library.custom_op("mine::whole", mutates_args=())
def whole(x): pass
@whole.register_fake
def whole_fake(x): pass
def backward(ctx, grad): pass
whole.register_autograd(backward)
"""


@pytest.mark.parametrize(
    ("framework", "fallback"), [(FRAMEWORK, "not_implemented"), (None, "autograd fallback")]
)
def test_an_extension_gets_what_torch_library_and_the_fallback_supply(index_of, framework, fallback):
    index = index_of(framework, EXTENSION)
    assert row(index, "mine::twice", "Autograd") == (fallback, "fallback")
    assert row(index, "mine::twice", "Meta") == ("fake", "direct")
    assert row(index, "mine::bare", "Autograd") == ("autograd_impl", "direct")
    assert row(index, "mine::bare", "Meta") == ("fake_impl", "direct")
    assert row(index, "mine::whole", "Autograd") == ("backward", "direct")
    assert row(index, "mine::whole", "Meta") == ("whole_fake", "direct")


def test_overrides_are_found_through_loops_helpers_and_the_registry(index_of):
    index = index_of(f"""{FRAMEWORK}
#- torch/fast.py
def a(x): pass
def b(x): pass
def c(x): pass
_PATHS = ((a, b),)
def _register(key, first, second):
    for name, kernel in (("kept", first), ("view", second)):
        utils.register_op_override("aten", name, key, cond=None, impl=kernel)
def register():
    for path in _PATHS:
        _register("CUDA", *path)
    registry.register_op_override("native", "aten", "silu", "CUDA", cond=None, impl=c)
""")
    assert [row(index, name, "Override")[0] for name in ("kept", "view", "silu")] == ["a", "b", "c"]


@pytest.fixture
def wheel(tmp_path):
    return tiny.write_tree(
        tmp_path,
        f"""
#- torchgen/packaged/ATen/native/native_functions.yaml{YAML}
#- torchgen/packaged/autograd/derivatives.yaml
- name: matmul(Tensor self) -> Tensor
  self: nested_backward(grad)
#- torchgen/packaged/autograd/gen_python_functions.py
_SKIP_PYTHON_BINDINGS = ["kept", "view"]
#- torch/__init__.py
#- torch/_torch_docs.py
add_docstr(torch.kept, "bound by hand")
""",
    )


def test_a_wheel_says_what_it_cannot_see(wheel, cli):
    answer = cli("trace", "torch.matmul", "--backward", "--src", wheel, "--format", "json").json()
    assert not any(node["kind"] == "derivative" for node in answer["nodes"])
    assert answer["notes"][0].startswith("its derivative is unknown")
    assert answer["notes"][1] == "matmul is not followed to its end: it has no source here"
    assert "Autocast and vmap" in cli("table", "matmul", "--src", wheel).out
    assert (
        "Autocast and vmap" in cli("table", "matmul", "--src", wheel, "--format", "json").json()["notes"][0]
    )


def test_a_wheel_keeps_a_skipped_name_only_if_it_documents_it(wheel):
    with open_index(wheel) as index:
        assert main_route(index.trace("torch.kept"))[:2] == ["torch.kept", "aten::kept"]
        assert "torch.view" not in {node.name for node in index._store.nodes("python")}


def test_a_wheel_without_the_generator_goes_by_its_record_of_bound_names(wheel):
    (wheel / "torchgen/packaged/autograd/gen_python_functions.py").unlink()
    record = "annotated_args = {\n    torch._C._VariableFunctions.silu: [{'name': 'self'}],\n}\n"
    tiny.write_tree(wheel, "#- torch/testing/_internal/generated/annotated_fn_args.py\n" + record)
    with open_index(wheel) as index:
        functions = {node.name for node in index._store.nodes("python") if node.name.startswith("torch.")}
        assert functions == {"torch.silu", "torch.kept"}
