"""A bare name stands for an ordinary call, and says where its trail is lost."""

import pytest

import opwalk
import tiny
from tiny import main_route

TREE = """
#- native/native_functions.yaml
- func: pick(Tensor self, Tensor where, int dim) -> Tensor
  variants: function, method
  dispatch:
    CPU: pick_cpu
    CUDA: pick_cuda
- func: bound(Tensor self, Scalar? low=None) -> Tensor
  dispatch:
    CPU: bound_cpu
- func: scale(Tensor self, Tensor by) -> Tensor
  dispatch:
    CPU: scale_cpu
- func: undo(Tensor self) -> Tensor
  dispatch:
    CPU: undo_cpu
- func: rounded(Tensor self) -> Tensor
  dispatch:
    CPU: undo_cpu
- func: empty_like(Tensor self) -> Tensor
- func: undo.from(Tensor self, *, int from) -> Tensor
  dispatch:
    CPU: undo_cpu
- func: twice(Tensor self, Tensor by) -> Tensor
- func: rarely(Tensor self, bool rare=False) -> Tensor
- func: elsewhere(Tensor self) -> Tensor
#- tools/autograd/derivatives.yaml
- name: scale(Tensor self, Tensor by) -> Tensor
  self: "by.dim() == 1 ? at::undo(grad) : at::bound(grad, 1)"
  by: by_backward(grad)
- name: undo(Tensor self) -> Tensor
  self: grad
- name: rounded(Tensor self) -> Tensor
  self: non_differentiable
//- torch/csrc/autograd/FunctionsManual.h
namespace torch::autograd::generated::details {
at::Tensor by_backward(const at::Tensor& grad) { cblas_sdot(grad); return grad; }
}
//- native/Pick.cpp
namespace at::native {
void fast(const Tensor& t) { cblas_sgemm(t); }
void slow(const Tensor& t) { cblas_saxpy(t); }
Tensor pick_cpu(const Tensor& self, const Tensor& where, int64_t dim) {
  TORCH_CHECK(self.dim() == 3, "expected 3 dimensions");
  TORCH_CHECK(where.scalar_type() == kLong, "where must be Long");
  if (self.is_contiguous()) { fast(self); } else { slow(self); }
  return self;
}
Tensor pick_cuda(const Tensor& self, const Tensor& where, int64_t dim) { cublasSgemm(self); return self; }
Tensor bound_cpu(const Tensor& self, const std::optional<Scalar>& low) {
  TORCH_CHECK(low.has_value(), "low must not be None");
  cblas_sscal(self);
  return self;
}
Tensor scale_cpu(const Tensor& self, const Tensor& by) { cblas_sscal(self); return at::empty_like(self); }
Tensor undo_cpu(const Tensor& self) { cblas_scopy(self); return at::empty_like(self); }
Tensor twice(const Tensor& self, const Tensor& by) { at::undo(by); return at::scale(self, by); }
Tensor rarely(const Tensor& self, bool rare) { if (rare) { fast(self); } return self; }
Tensor generated_later(const Tensor& self);
Tensor elsewhere(const Tensor& self) { return generated_later(self); }
}
#- torch/optim.py
import torch
class Base:
    def __init__(self, params, decoupled=False):
        self.params, self.decoupled = params, decoupled
    def step(self):
        for p in self.params:
            torch.undo(p) if self.decoupled else torch.bound(p, 1)
class Decoupled(Base):
    def __init__(self, params):
        super().__init__(params, decoupled=True)
#- torch/net.py
import faraway
def send(input):
    return faraway.post(input)
def seeded(input, seed, function, parameters):
    return torch.undo(input)
#- torch/nn/__init__.py
from .parameter import Parameter
#- torch/nn/parameter.py
class Parameter: pass
class UninitializedParameter: pass
#- torch/nn/modules/module.py
class Module: pass
#- torch/nn/modules/lazy.py
import torch
from torch.nn.modules.module import Module
from torch.nn.parameter import UninitializedParameter
class LazyModuleMixin: pass
class LazyScale(LazyModuleMixin, Module):
    def __init__(self):
        self.weight = UninitializedParameter()
    def initialize_parameters(self, input):
        if self.has_uninitialized_params():
            self.weight.materialize((input.shape[-1],))
            torch.undo(self.weight)
    def forward(self, input):
        return torch.scale(self.weight, input)
//- native/Sized.cu
namespace at::native {
__global__ void shared_kernel() {}
__global__ void own_kernel() {}
template <int size> void sized();
template <> void sized<1>() { shared_kernel<<<1, 1>>>(); }
template <> void sized<2>() { shared_kernel<<<1, 2>>>(); }
template <> void sized<3>() { own_kernel<<<1, 3>>>(); }
template <int size> void any_size() { sized<size>(); }
}
"""


def names(graph, kind=None):
    return {node.name for node in graph.nodes.values() if kind in (None, node.kind)}


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("torch.pick", "torch.pick(f32[32, 32, 32], i64[32, 32], -1)"),
        ("x.pick", "f32[32, 32, 32].pick(i64[32, 32], -1)"),
        ("aten::pick", "aten.pick.default(f32[32, 32, 32], i64[32, 32], -1)"),
        ("aten::undo.from", "getattr(aten.undo, 'from')(f32[32, 32], **{'from': 2})"),
        ("torch.net.seeded", "torch.net.seeded(f32[32, 32], 2, function, [nn.Parameter(f32[32, 32])])"),
        ("torch.bound", "torch.bound(f32[32, 32], low=2)"),
    ],
)
def test_the_call_is_mended_until_its_source_accepts_it_and_can_be_copied(index, name, call):
    graph = index.trace(name, device="cpu")
    assert (graph.evaluated.text, graph.raises) == (call, None)
    assert "slow" not in names(graph)
    assert main_route(index.trace(call)) == main_route(graph)


def test_the_view_and_the_json_give_the_call(cli, root):
    assert "\nas torch.bound(f32[32, 32], low=2)\n" in cli("trace", "torch.bound", "--src", root).out
    answer = cli("trace", "torch.bound", "--src", root, "--format", "json").json()
    assert answer["call"] == "torch.bound(f32[32, 32], low=2)"


def test_with_no_device_the_routes_fork_where_the_devices_part(index):
    graph = index.trace("torch.pick")
    because = {graph.nodes[edge.target].name: edge.because for edge in graph.edges}
    assert (because["pick_cpu"], because["pick_cuda"]) == ("on cpu", "on cuda")
    assert main_route(graph)[-1] == "cblas_sgemm"


def test_a_function_is_shown_as_its_operators_call_runs_it(index):
    graph = index.trace("pick_cpu")
    assert main_route(graph) == ["pick_cpu", "fast", "cblas_sgemm"]
    assert graph.evaluated.text.startswith("aten.pick.default(")


def test_a_function_that_no_ordinary_call_reaches_has_unknown_arguments(index):
    graph = index.trace("slow")
    assert (graph.evaluated.arguments, main_route(graph)) == ("unknown", ["slow", "cblas_saxpy"])


def test_a_method_has_the_state_of_the_class_that_it_was_asked_of(index):
    assert names(index.trace("torch.optim.Base.step"), "operator") == {"aten::bound"}
    assert names(index.trace("torch.optim.Decoupled.step"), "operator") == {"aten::undo"}


@pytest.mark.parametrize(
    ("name", "end", "line", "reason"),
    [
        ("torch.net.send", "faraway.post", 3, "faraway is not in these trees"),
        ("torch.elsewhere", "generated_later", 21, "defined in no source file"),
    ],
)
def test_a_lost_trail_ends_with_its_line_and_reason(index, name, end, line, reason):
    graph = index.trace(name, device="cpu")
    assert (main_route(graph)[-1], graph.edges[-1].line) == (end, line)
    assert reason in graph.notes[0]
    with pytest.raises(opwalk.NotFoundError, match="unknown whether a route leads") as refusal:
        index.trace(name, to="slow")
    assert reason in refusal.value.suggestions[0]
    assert index.trace(name, backward=True).notes[0].startswith("its derivative is unknown")


def test_a_no_is_given_where_the_route_is_whole(index):
    with pytest.raises(opwalk.NotFoundError, match="no route leads"):
        index.trace("torch.undo", to="slow")
    with pytest.raises(opwalk.NotFoundError, match="not differentiable"):
        index.trace("torch.rounded", backward=True)


def test_backward_has_only_the_derivatives_that_the_result_needs(index):
    assert names(index.trace("torch.twice", backward=True), "derivative") == {"ScaleBackward0"}


def test_a_formula_runs_on_the_saved_values_of_the_arguments_that_need_it(index):
    def work(call):
        return names(index.trace(call, backward=True), "external")

    assert work("torch.scale(f32[4, 4].requires_grad_(), f32[4])") == {"cblas_scopy"}
    assert work("torch.scale(f32[4, 4].requires_grad_(), f32[4, 4])") == {"cblas_sscal"}
    assert work("torch.scale(f32[4, 4], f32[4].requires_grad_())") == {"cblas_sdot"}
    assert work("torch.scale(f32[4, 4], f32[4])") == {"cblas_scopy", "cblas_sdot"}


def test_a_derivative_starts_its_own_route(index):
    graph = index.trace("ScaleBackward0", device="cpu")
    assert graph.nodes[graph.roots[0]].name == "ScaleBackward0"
    assert names(graph, "external") == {"cblas_sscal", "cblas_sdot"}


def test_callers_whose_ordinary_call_arrives_come_first_with_that_call(index):
    graph = index.callers("fast")
    roots = [graph.nodes[root].name for root in graph.roots]
    assert roots.index("torch.rarely") > roots.index("torch.pick")
    assert {graph.nodes[root].name for root in graph.calls} == {"torch.pick", "Tensor.pick"}
    assert "torch.pick(f32[32, 32, 32], i64[32, 32], -1)" in graph.calls.values()


def test_a_lazy_module_shapes_its_parameters_before_its_route(index):
    graph = index.trace("torch.nn.modules.lazy.LazyScale", device="cpu")
    assert (graph.result.shape, names(graph, "operator")) == ((32,), {"aten::scale"})


def test_one_specialization_stands_for_those_that_end_alike(index):
    calls = index.trace("any_size").evaluated.route.calls
    assert [call.calls[0].node.name for call in calls] == ["shared_kernel", "own_kernel"]
    assert calls[0].edge.because.startswith("one of 2 specializations")
    assert "one of" not in calls[1].edge.because


def test_an_old_argument_order_is_read_as_it_was_indexed(tmp_path):
    entry = "- name: bound(Scalar low, Tensor self) -> Tensor\n  aten: bound(self, low)\n"
    old = f"#- tools/autograd/deprecated.yaml\n{entry}"
    with opwalk.open_index(tiny.write_framework(tmp_path, TREE + old)) as index:
        assert "its effect is unknown" in index.affected(["tools/autograd/deprecated.yaml"]).notes[-1]
        (tmp_path / "tools/autograd/deprecated.yaml").write_text("")
        assert main_route(index.trace("torch.bound(2, f32[3])"))[-1] == "cblas_sscal"
