"""Described calls under autocast, vmap and the modes that switch autograd off."""

import pytest

import opwalk

TREE = """
#- native/native_functions.yaml
- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
- func: mix(Tensor self, Tensor other) -> Tensor
  dispatch:
    CPU, CUDA: first
- func: join(Tensor self, Tensor other) -> Tensor
  dispatch:
    CPU, CUDA: first
- func: outer(Tensor self) -> Tensor
- func: total(Tensor self, ScalarType? dtype=None) -> Tensor
- func: length(Tensor self) -> Tensor
- func: length.dtype(Tensor self, ScalarType dtype) -> Tensor
- func: risky(Tensor self) -> Tensor
- func: bump_(Tensor(a!) self) -> Tensor(a!)
  dispatch:
    CPU: bump_
- func: loss(Tensor self) -> Tensor
  dispatch:
    CPU: risky
#- torch/_functorch/vmap.py
import torch
@register_decomposition(torch.ops.aten.loss)
def loss_in_parts(x): ...
def load():
    _register_python_decomposition_vmap(torch.ops.aten.loss.default)
//- native/Ops.cpp
namespace at::native {
Tensor first(const Tensor& self, const Tensor& other) { cblas_sgemm(1); return self; }
Tensor outer(const Tensor& self) { return at::mix(self, self); }
Tensor total(const Tensor& self, std::optional<ScalarType> dtype) { return dtype ? self.to(*dtype) : self; }
Tensor length(const Tensor& self) { return self; }
Tensor length(const Tensor& self, ScalarType dtype) { return self.to(dtype); }
Tensor risky(const Tensor& self) { return self; }
Tensor& bump_(Tensor& self) { return self; }
}
//- aten/src/ATen/autocast_mode.cpp
namespace at::autocast {
#define KERNEL(OP, POLICY) m.impl(#OP, &WrapFunction<CastPolicy::POLICY, DeviceType::CUDA>::type::call);
Tensor banned(const Tensor&) { TORCH_CHECK(false, "unsafe to autocast"); }
TORCH_LIBRARY_IMPL(aten, Autocast, m) {
  KERNEL(mix, lower_precision_fp)
  KERNEL(join, promote)
  KERNEL(total, fp32_set_opt_dtype)
  KERNEL(length, fp32_append_dtype)
  m.impl("risky", TORCH_FN(banned));
}
TORCH_LIBRARY_IMPL(aten, AutocastCPU, m) {
  KERNEL(mix, fp32)
}
}
//- aten/src/ATen/functorch/Rules.cpp
namespace at::functorch {
void loop(const OperatorHandle& op, Stack* stack) {}
std::tuple<Tensor, std::optional<int64_t>> mix_rule(
    const Tensor& self, std::optional<int64_t> self_dim, const Tensor& other, std::optional<int64_t> other_dim) {
  return std::make_tuple(other_dim ? at::join(self, other) : at::length(self), 0);
}
TORCH_LIBRARY_IMPL(_, FuncTorchBatched, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&loop>());
}
TORCH_LIBRARY_IMPL(aten, FuncTorchBatched, m) {
  m.impl("mix", mix_generated_plumbing<decltype(&mix_rule), &mix_rule>);
}
TORCH_LIBRARY_IMPL(aten, FuncTorchBatchedDecomposition, m) {
  m.impl("outer", native::outer);
}
}
"""  # noqa: E501


def steps(graph):
    return [call.node.name + "".join(call.tensors) for call in graph.evaluated.route.walk() if call.edge]


@pytest.mark.parametrize(
    ("call", "device", "dtype"),
    [
        ("torch.mix(f32[2], f32[2])", "cuda", "float16"),
        ("torch.mix(f64[2], f32[2])", "cuda", "float64"),
        ("torch.mix(i64[2], f32[2])", "cuda", "int64"),
        ("torch.mix(bf16[2], f32[2])", "cpu", "float32"),
        ("torch.outer(f32[2])", "cuda", "float16"),
        ("torch.bump_(torch.mix(bf16[2], f32[2]))", "cpu", "float32"),
        ("torch.join(f16[2], f32[2])", "cuda", "float32"),
        ("torch.join(f16[2], f16[2])", "cuda", "float16"),
        ("torch.join(bf16[2], f32[2])", "cpu", "bfloat16"),
        ("torch.total(f16[2])", "cuda", "float32"),
        ("torch.total(f16[2], torch.float64)", "cuda", "float64"),
        ("torch.total(i32[2])", "cuda", "int32"),
        ("torch.length(f16[2])", "cuda", "float32"),
    ],
)
def test_each_policy(index, call, device, dtype):
    assert index.trace(call, device=device, under="autocast").result.dtype == dtype


def test_the_route_shows_the_policy_the_casts_and_the_new_dtypes(index):
    graph = index.trace(
        "torch.mix(f32[2], bf16[2])", device="cuda", under=["autocast"], assume={"autocast.dtype": "bfloat16"}
    )
    assert steps(graph)[-6:-1] == [
        "aten::mixf32[2]bf16[2]",
        "CastPolicy::lower_precision_fp",
        "aten::to.dtypef32[2]",
        "aten::mixbf16[2]bf16[2]",
        "first",
    ]
    assert "casts to bfloat16" in [edge.because for edge in graph.edges]


def test_what_autocast_refuses(index):
    assert "unsafe" in index.trace("torch.risky(f32[2])", device="cuda", under="autocast").raises.message
    assert index.trace("torch.risky(f32[2])", device="cuda").raises is None
    assert (
        "Unexpected"
        in index.trace("torch.join(bf16[2], f16[2])", device="cuda", under="autocast").raises.message
    )


def test_the_table_names_the_policy(index):
    rows = {row.key: row for row in index.table("mix")[0].rows}
    assert rows["AutocastCUDA"].kernel.name == "CastPolicy::lower_precision_fp"
    assert rows["AutocastCPU"].note == "runs in float32"
    wrapper = next(row.kernel for row in index.table("length")[0].rows if row.key == "AutocastCUDA")
    assert [index.node(edge.target).name for edge in index.edges_from(wrapper)] == ["aten::length.dtype"]


def test_a_batching_rule_sees_the_whole_batch(index):
    graph = index.trace("torch.outer(f32[2])", under="vmap", assume={"vmap.batch_size": 5})
    assert steps(graph)[-4:-2] == ["mix_rule", "aten::joinf32[5, 2]f32[5, 2]"]
    assert graph.result.shape == (2,)


def test_without_a_rule_vmap_loops(index):
    graph = index.trace("torch.join(f32[2], f32[2])", under="vmap")
    assert steps(graph)[-4:-2] == ["loop", "aten::joinf32[2]f32[2]"]
    assert {row.key: row.reason for row in index.table("join")[0].rows}["FuncTorchBatched"] == "fallback"


def test_a_decomposition_that_python_makes_a_rule(index):
    assert steps(index.trace("torch.loss(f32[2])", under="vmap"))[-1].endswith("loss_in_parts")
    row = next(row for row in index.table("loss")[0].rows if row.key == "FuncTorchBatched")
    assert (row.reason, row.registration.line) == ("direct", 5)


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_autograd_is_off(index, mode):
    call = "torch.bump_(torch.tensor([1.0], requires_grad=True))"
    assert "leaf Variable" in index.trace(call).raises.message
    assert index.trace(call, under=mode).raises is None


def test_bad_input(index):
    with pytest.raises(opwalk.InputError, match="no mode 'amp'; choose from autocast"):
        index.trace("torch.outer(f32[2])", under="amp")
    with pytest.raises(opwalk.InputError, match="float16 or bfloat16"):
        index.trace("torch.outer(f32[2])", under="autocast", assume={"autocast.dtype": "int8"})
