"""What `table` says that torch.compile does with an operator, and its other rows for Python's registries."""

import pytest

import opwalk

NAMES = "exp neg amax histc gelu glu sort scatter quiet bessel_j0 airy_ai _foreach_neg mish"
TREE = (
    "#- native/native_functions.yaml\n"
    + "".join(f"- func: {name}(Tensor self) -> Tensor\n  dispatch:\n    CPU: run\n" for name in NAMES.split())
    + """
- func: sort.stable(Tensor self, bool stable) -> Tensor
  dispatch:
    CPU: run
- func: linear(Tensor self) -> Tensor
#- torch/_decomp/__init__.py
def core_aten_decompositions():
    return get_decompositions([
        aten.glu,
        aten.mish.default,
        # aten.exp,
    ])
#- torch/_decomp/decompositions.py
import torch
aten = torch.ops.aten
@register_decomposition([aten.exp, aten.gelu, aten.glu, aten.mish])
def common(x): ...
#- torch/_inductor/decomposition.py
import torch
aten = torch.ops.aten
decompositions = get_decompositions([aten.gelu])
unwanted: list[object] = [aten.glu]
remove_decompositions(decompositions, unwanted)
@register_decomposition(aten.scatter)
def scatter(x):
    return NotImplemented
#- torch/_inductor/common.py
table = dict(
    j0=OverridesData(name="bessel_j0", triton=print),
    ai=OverridesData(name="airy_ai"),
    absent=OverridesData(name="absent"),
)
#- torch/_inductor/graph.py
class GraphLowering:
    def call_function(self, target):
        make_fallback(target, warn=False)
        make_fallback(target)
#- torch/_inductor/lowering.py
import torch
aten = torch.ops.aten
def make_fallback(op): ...
def make_pointwise(name): ...
def register_pointwise(op, name=None):
    fn = make_pointwise(name)
    fn = register_lowering(op)(fn)
    return fn
def register_numeric(op):
    return register_pointwise(op)
def register_foreach(op, each):
    return _register_foreach_lowering(op, each)
exp = register_numeric(aten.exp)
neg = register_pointwise(aten.neg)
amax = register_lowering(aten.amax)(make_pointwise("max"))
each_neg = register_foreach(aten._foreach_neg.default, neg)
make_fallback(aten.histc)
make_fallback(aten.sort)
@register_lowering(aten.sort.stable)
def sort_stable(x):
    if x.is_long:
        return sort_fallback(x)
@register_lowering([aten.histc, aten.glu, aten.scatter])
def late(x): ...
#- torch/sharding.py
import torch
aten = torch.ops.aten
SOME = {aten.exp.default: "sum"}
MORE = [aten.neg.default]
@register_op_strategy(list(SOME.keys()))
def reduction(schema): ...
for op in MORE + [aten.amax.default]:
    register_op_strategy(op)(reduction)
@torch.library.custom_op("my::own", mutates_args=())
def own(x): ...
@torch.library.triton_op("my::seen", mutates_args=())
def seen(x): ...
own.register_autocast("cuda", torch.float16)
@own.register_vmap
def own_rule(info, dims, x): ...
"""
)


def rows(index, operator, key):
    table = next(table for table in index.table(operator) if table.operator.qualified == operator)
    return [row for row in table.rows if row.key == key]


def cited(row):
    return f"{row.reason} {row.registration.file.rpartition('/')[2]}:{row.registration.line}"


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("aten::exp", ["lowered lowering.py:13"]),
        ("aten::amax", ["lowered lowering.py:15"]),
        ("aten::_foreach_neg", ["lowered lowering.py:16"]),
        ("aten::gelu", ["decomposed decomposition.py:3"]),
        ("aten::mish", ["decomposed __init__.py:4"]),
        ("aten::glu", ["lowered lowering.py:23"]),
        ("aten::histc", ["fallback lowering.py:17"]),
        ("aten::sort", ["fallback lowering.py:18"]),
        ("aten::sort.stable", ["lowered lowering.py:19", "fallback lowering.py:22"]),
        ("aten::scatter", ["decomposed decomposition.py:6", "lowered lowering.py:23"]),
        ("aten::bessel_j0", ["lowered common.py:2"]),
        ("aten::airy_ai", ["lowered common.py:3", "fallback common.py:3"]),
        ("aten::quiet", ["fallback graph.py:4"]),
        ("aten::linear", ["decomposed native_functions.yaml:44"]),
        ("my::own", ["fallback graph.py:4"]),
        ("my::seen", ["decomposed sharding.py:11"]),
    ],
)
def test_the_fate_and_the_line_that_decides_it(index, operator, expected):
    assert [cited(row) for row in rows(index, operator, "Inductor")] == expected


@pytest.mark.parametrize("name", ["exp", "amax"])
def test_a_lowering_without_a_def_leads_to_what_makes_it(index, name):
    kernel = rows(index, f"aten::{name}", "Inductor")[0].kernel
    assert kernel.name == f"torch._inductor.lowering.{name}"
    assert [index.node(edge.target).name for edge in index.edges_from(kernel)] == [
        "torch._inductor.lowering.make_pointwise"
    ]


def test_a_decomposition_says_when_inductor_does_not_use_it(index):
    assert rows(index, "aten::exp", "Decomposition")[0].note == "not used by Inductor"
    assert rows(index, "aten::gelu", "Decomposition")[0].note is None


def test_a_tree_without_inductor_has_no_such_row(blend_tree):
    with opwalk.open_index(blend_tree) as plain:
        assert not rows(plain, "aten::blend", "Inductor")


@pytest.mark.parametrize("operator", ["aten::exp", "aten::neg", "aten::amax"])
def test_sharding_strategies_from_lists(index, operator):
    assert [row.kernel.name for row in rows(index, operator, "DTensor")] == ["torch.sharding.reduction"]


def test_an_operator_s_own_autocast_and_vmap_rules(index):
    assert rows(index, "my::own", "AutocastCUDA")[0].note == "runs in float16"
    assert rows(index, "my::own", "FuncTorchBatched")[0].kernel.name == "torch.sharding.own_rule"
