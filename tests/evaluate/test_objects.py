"""Routes through objects: collectives, libtorch's modules, Metal libraries and the stable interface."""

import pytest

import opwalk
import tiny

TREE = """
#- native/native_functions.yaml
- func: blend(Tensor self) -> Tensor
  dispatch:
    CPU: blend_cpu
    MPS: blend_mps
#- torch/tool.py
def main(): ...
#- torch/_inductor/__init__.py
#- torch/_inductor/ir.py
class Pointwise:
    def create(x): return x.blend()
#- torch/_inductor/lowering.py
import torch
from torch._inductor.ir import Pointwise
def make_pointwise(name): ...
def register_lowering(op): ...
made = register_lowering(torch.ops.aten.blend)(make_pointwise("blend"))
def written(x): return Pointwise.create(x)
//- native/Blend.cpp
namespace at::native {
Tensor blend_cpu(const Tensor& self) { cblas_sgemm(1); return self; }
}
//- native/mps/Blend.metal
kernel void blend_dense(device float* out) {}
kernel void blend_strided(device float* out) {}
//- native/mps/Blend.mm
namespace at::native {
namespace mps {
struct MetalShaderLibrary {
  static MetalShaderLibrary& getBundledLibrary();
  void getKernelFunction(const std::string& name);
  void exec_unary_kernel(const Tensor& x, const std::string& name) {
    auto whole = fmt::format("{}_{}", name, x.is_contiguous() ? "dense" : "strided");
    dispatch_sync(queue, ^() { getKernelFunction(whole); });
  }
};
}
static auto& lib = mps::MetalShaderLibrary::getBundledLibrary();
Tensor blend_mps(const Tensor& self) {
  lib.exec_unary_kernel(self, "blend");
  [pool autorelease];
  return self;
}
}
//- aten/src/ATen/core/Dispatcher.h
namespace c10 {
struct OperatorHandle {};
struct Dispatcher { static Dispatcher& singleton(); };
}
#- torch/distributed/__init__.py
from torch.distributed.distributed_c10d import all_reduce
#- torch/distributed/distributed_c10d.py
from torch._C._distributed_c10d import Options
def _get_default_group(): raise ValueError("not initialized")
def all_reduce(tensor):
    _get_default_group().allreduce([tensor], Options())
//- torch/csrc/distributed/Group.hpp
#include <ATen/core/Dispatcher.h>
namespace c10d {
struct Options {};
struct Backend { virtual void allreduce(std::vector<at::Tensor>& tensors) = 0; };
struct ProcessGroup {
  c10::intrusive_ptr<Backend> getBackend(c10::DeviceType device);
  void allreduce(std::vector<at::Tensor>& tensors, const Options& options) {
    static auto op = c10::Dispatcher::singleton().findSchemaOrThrow("c10d::allreduce_", "").typed<void()>();
    op.call(tensors, this);
  }
};
struct Work { virtual void run() = 0; };
struct Sum : Work { void run() override { gloo::allreduce(1); } };
struct SparseSum : Work { void run() override { gloo::allgather(1); } };
struct ProcessGroupGloo : Backend {
  void enqueue(c10::intrusive_ptr<Work> work) {}
  void allreduce(std::vector<at::Tensor>& tensors) override {
    c10::intrusive_ptr<Work> work;
    if (tensors[0].is_sparse()) { work = c10::make_intrusive<SparseSum>(); }
    else { work = c10::make_intrusive<Sum>(); }
    enqueue(work);
  }
};
struct ProcessGroupNCCL : Backend {
  void allreduce(std::vector<at::Tensor>& tensors) override { ncclAllReduce(1); }
};
}
//- torch/csrc/distributed/Ops.cpp
#include <torch/csrc/distributed/Group.hpp>
namespace c10d {
void reduce(at::TensorList tensors, const c10::intrusive_ptr<ProcessGroup>& group) {
  auto listed = tensors.vec();
  group->getBackend(tensors[0].device().type())->allreduce(listed);
}
TORCH_LIBRARY(c10d, m) { m.def("allreduce_(Tensor[] tensors, __torch__.torch.classes.c10d.Group group) -> ()"); }
TORCH_LIBRARY_IMPL(c10d, CPU, m) { m.impl("allreduce_", reduce); }
TORCH_LIBRARY_IMPL(c10d, CUDA, m) { m.impl("allreduce_", reduce); }
void init(py::module top) {
  auto m = top.def_submodule("_distributed_c10d");
  py::class_<Options>(m, "Options").def(py::init<>());
  py::class_<ProcessGroup>(m, "ProcessGroup")
      .def("allreduce", &ProcessGroup::allreduce)
      .def("allreduce", [](ProcessGroup& self, at::Tensor& x, int op) { MPI_Allreduce(1); });
}
}
//- torch/csrc/api/include/torch/torch.h
#define TORCH_ERROR_CODE_CHECK(call) if ((call) != 0) { throw std::runtime_error("failed"); }
int aoti_torch_aten_blend(void* self);
namespace torch::stable {
inline void named() { TORCH_ERROR_CODE_CHECK(torch_call_dispatcher("aten::blend", "", nullptr, 0)); }
inline void shimmed() { TORCH_ERROR_CODE_CHECK(aoti_torch_aten_blend(nullptr)); }
}
namespace torch::nn {
struct Module { bool is_training_ = true; template <typename M> M register_module(std::string name, M module) { return M(); } };
template <typename Contained> struct ModuleHolder { Contained* operator->(); };
struct BlendImpl : Module {
  BlendImpl(bool is_on) : is_on(is_on) {}
  at::Tensor forward(const at::Tensor& x) { return is_on && is_training_ ? at::blend(x) : x; }
  bool is_on;
};
struct Blend : ModuleHolder<BlendImpl> {};
struct SequentialImpl : Module {};
struct Sequential : ModuleHolder<SequentialImpl> {};
}
"""  # noqa: E501
PROGRAM = """
//- main.cpp
#include <torch/torch.h>
using namespace torch::nn;
struct Net : Module {
  Net(bool is_on) { layer = register_module("layer", Blend(is_on)); }
  Blend layer{nullptr};
};
void by_arrow(at::Tensor x) { Net(true).layer->forward(x); }
void by_call(at::Tensor x) { Net net(true); net.layer(x); }
void in_turn(at::Tensor x) { Sequential model(Blend(false), Blend(true)); model->forward(x); }
void of_unknown(Blend given, at::Tensor x) { given->forward(x); }
int main() { by_call(at::Tensor()); }
void calls_unknown(Blend given, at::Tensor x) { given(x); }
void evaluating(at::Tensor x) { Net net(true); net.eval(); net.layer(x); }
void switched_off(at::Tensor x) { Net net(false); net.layer(x); }
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    trees = tiny.write_framework(folder / "pytorch", TREE), tiny.write_tree(folder / "program", PROGRAM)
    with opwalk.open_index(*trees) as opened:
        yield opened


def ends(graph):
    return [call.node.name for call in graph.evaluated.route.walk() if not call.calls]


@pytest.mark.parametrize(
    ("device", "assumed", "end"),
    [
        ("cpu", {}, "gloo::allreduce"),
        ("cuda", {}, "ncclAllReduce"),
        ("cuda", {"distributed.backend": "gloo"}, "gloo::allreduce"),
    ],
)
def test_a_collective_reaches_its_device_s_backend(index, device, assumed, end):
    graph = index.trace("dist.all_reduce(f32[4])", device=device, assume=assumed)
    assert ends(graph) == [end]
    assert all(edge.certain for edge in graph.edges)
    assert ("it is queued here, and runs later" in [edge.because for edge in graph.edges]) == ("gloo" in end)


def test_an_unknown_backend_is_refused(index):
    with pytest.raises(opwalk.InputError, match="one of gloo, nccl"):
        index.trace("dist.all_reduce(f32[4])", assume={"distributed.backend": "tcp"})


@pytest.mark.parametrize(
    "start", ["by_arrow", "by_call", "in_turn", "of_unknown", "calls_unknown", "named", "shimmed"]
)
def test_c_plus_plus_reaches_the_operator(index, start):
    assert ends(index.trace(start, device="cpu")) == ["cblas_sgemm"]


def test_main_is_the_program_s(index):
    assert [node.file for node in index.resolve("main")] == ["main.cpp"]


def test_a_lowering_is_followed_to_what_it_builds(index):
    assert ends(index.trace("torch._inductor.lowering.made")) == ["torch._inductor.lowering.make_pointwise"]
    assert ends(index.trace("torch._inductor.lowering.written")) == ["torch._inductor.ir.Pointwise.create"]


@pytest.mark.parametrize("start", ["switched_off", "evaluating"])
def test_a_module_keeps_its_options_and_its_mode(index, start):
    assert "cblas_sgemm" not in ends(index.trace(start, device="cpu"))


def test_the_shader_for_these_strides(index):
    assert ends(index.trace("torch.blend(f32[4])", device="mps")) == ["blend_dense"]
