"""Calls that go through an object: bound classes, holders, queues, backends and the stable interface."""

from tiny import check, links

HOLDER = """
#- native/native_functions.yaml
- func: blend(Tensor self) -> Tensor
  manual_kernel_registration: True
//- torch/csrc/api/include/torch/nn.h
namespace torch::nn {
template <typename Contained> class ModuleHolder {
  std::shared_ptr<Contained> impl_;
  Contained* operator->() { return impl_.get(); }
  template <typename... Args> auto operator()(Args&&... args) { return impl_->forward(args...); }
};
#define TORCH_MODULE(Name) class Name : public torch::nn::ModuleHolder<Name##Impl> {}
struct BlendImpl {
  BlendImpl(int size) {}
  at::Tensor forward(const at::Tensor& x) { return at::blend(x); }
};
TORCH_MODULE(Blend);
}
"""


def test_a_holder_stands_for_its_module(index_of):
    program = """
    //- main.cpp
    #include <torch/nn.h>
    struct Net {
      at::Tensor forward(at::Tensor x) {
        x = first->forward(x);
        return second(x);
      }
      void build() { second = torch::nn::Blend(3); }
      torch::nn::Blend first{nullptr}, second{nullptr};
    };
    """
    index = index_of(HOLDER, program)
    forward = index.resolve("Net::forward")[0]
    assert [(edge.line, index.node(edge.target).name) for edge in index.edges_from(forward)] == [
        (4, "BlendImpl::forward"),
        (5, "BlendImpl::forward"),
    ]
    assert "call BlendImpl nn.h:9" in links(index, "Net::build")


def test_fields_and_globals_whose_type_is_not_written(index_of):
    tree = """
    //- aten/src/ATen/Group.h
    namespace far { struct Group { void reduce() {} static Group& shared(); }; }
    template <typename T> struct Hook { T state_; };
    //- aten/src/ATen/Hook.cpp
    #include <ATen/Group.h>
    static auto& group = far::Group::shared();
    struct SumHook : Hook<std::shared_ptr<far::Group>> {
      void run() { state_->reduce(); }
    };
    void by_global() { group.reduce(); }
    void by_header_s_using(Group* given) { given->reduce(); }
    """
    index = index_of(tree)
    for start in ("SumHook::run", "by_global", "by_header_s_using"):
        assert "call Group::reduce Group.h:1" in links(index, start)


def test_queued_work_runs_later(index_of):
    tree = """
    //- aten/src/ATen/Queue.cpp
    struct Work { virtual void run() = 0; };
    struct Sum : Work { void run() override {} };
    struct Idle : Work { void run() override {} };
    void enqueue(std::shared_ptr<Work> work) {}
    void start() {
      auto work = std::make_shared<Sum>();
      enqueue(work);
    }
    void keep() { auto work = std::make_shared<Idle>(); }
    """
    index = index_of(tree)
    check(
        index,
        "start",
        "start Queue.cpp:5\n  call enqueue Queue.cpp:4\n  call (inferred) Sum::run Queue.cpp:2",
    )
    check(index, "keep", "keep Queue.cpp:9")


COLLECTIVES = """
#- torch/distributed/__init__.py
from torch._C._groups import Group
def default_group() -> Group: ...
def all_reduce(tensor, group=None):
    if group is None:
        group = default_group()
    group.allreduce(tensor)
//- torch/csrc/Group.hpp
struct Backend { virtual void allreduce(at::Tensor& x) = 0; };
struct Group {
  Group(int size) {}
  void allreduce(at::Tensor& x) {}
  std::shared_ptr<Backend> getBackend(int device);
};
//- torch/csrc/GroupGloo.hpp
struct Gloo : Backend { void allreduce(at::Tensor& x) override {} };
//- torch/csrc/GroupNCCL.hpp
struct Nccl : Backend { void allreduce(at::Tensor& x) override {} };
//- torch/csrc/init.cpp
#include <torch/csrc/Group.hpp>
template <typename T> using shared_ptr_class_ = py::class_<T, std::shared_ptr<T>>;
void init(PyObject* top) {
  auto m = py::handle(top).cast<py::module>().def_submodule("_groups");
  auto module = py::handle(m).cast<py::module>();
  shared_ptr_class_<::Group>(module, "Group")
      .def(py::init<int>())
      .def("allreduce", &::Group::allreduce, py::arg("x"))
      .def("twice", [](Group& self, at::Tensor& x) { self.allreduce(x); });
}
void on_cpu(Group* group, at::Tensor& x) { group->getBackend(c10::DeviceType::CPU)->allreduce(x); }
void on_cuda(Group* group, at::Tensor& x) { group->getBackend(c10::DeviceType::CUDA)->allreduce(x); }
"""


def test_methods_of_a_bound_class(index_of):
    index = index_of(COLLECTIVES)
    assert "call Group.allreduce init.cpp:8\n    bind Group::allreduce Group.hpp:4" in links(
        index, "dist.all_reduce"
    )
    assert "lambda for twice init.cpp:9\n    call Group::allreduce" in links(index, "dist.Group.twice")
    assert "bind Group Group.hpp:3" in links(index, "dist.Group.__init__")


def test_the_backends_that_a_device_can_have(index_of):
    index = index_of(COLLECTIVES)
    assert "Gloo::allreduce" in links(index, "on_cpu")
    assert "Nccl::allreduce" not in links(index, "on_cpu")
    assert "Nccl::allreduce" in links(index, "on_cuda")


def test_an_extension_s_bound_class(index_of):
    extension = """
    #- ext/__init__.py
    from ext import _C
    def use():
        _C.Plan(3).run()
    //- csrc/plan.cpp
    struct Plan { Plan(int size) {} void run() {} };
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
      py::class_<Plan>(m, "Plan").def(py::init<int>()).def("run", &Plan::run);
    }
    """
    assert "bind Plan::run plan.cpp:1" in links(index_of("", extension), "ext.use")


def test_the_stable_interface_reaches_operators(index_of):
    tree = """
    #- native/native_functions.yaml
    - func: blend(Tensor self) -> Tensor
      manual_kernel_registration: True
    - func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
      manual_kernel_registration: True
    //- torch/csrc/stable/ops.h
    namespace torch::stable {
    inline void mixed() { TORCH_ERROR_CODE_CHECK(torch_call_dispatcher("aten::blend", "", stack, VERSION)); }
    inline void filled() { TORCH_ERROR_CODE_CHECK(aoti_torch_aten_fill__Scalar(self.get(), 1)); }
    }
    """
    index = index_of(tree)
    assert "call aten::blend" in links(index, "torch::stable::mixed")
    assert "call aten::fill_.Scalar" in links(index, "torch::stable::filled")


SHADERS = """
#- native/native_functions.yaml
- func: grow(Tensor self) -> Tensor
  dispatch:
    MPS: grow_mps
//- c10/metal/indexing.h
namespace c10 {}
template <typename T, typename F> kernel void unary_dense(device T* out [[buffer(0)]]) { out[0] = F()(1); }
template <typename T, typename F> kernel void unary_strided(device T* out) { out[0] = F()(out[0]); }
#define REGISTER(NAME, T) \\
  template [[host_name(#NAME "_dense_" #T)]] kernel void ::unary_dense<T, NAME##_functor>(device T* out); \\
  template [[host_name(#NAME "_strided_" #T)]] kernel void ::unary_strided<T, NAME##_functor>(device T* out);
//- native/mps/kernels/Unary.metal
#include <c10/metal/indexing.h>
struct grow_functor { float operator()(float x) { return 2 * x; } };
struct shrink_functor { float operator()(float x) { return x / 2; } };
REGISTER(grow, float);
REGISTER(shrink, float);
//- native/mps/Library.h
namespace at::native::mps {
struct MetalShaderLibrary {
  static MetalShaderLibrary& getBundledLibrary();
  void* getPipelineStateForFunc(const std::string& name);
  void exec_unary_kernel(const Tensor& x, const std::string& name) {
    auto whole = fmt::format("{}_{}_{}", name, x.is_contiguous() ? "dense" : "strided", "float");
    dispatch_sync(queue(), [&]() { getPipelineStateForFunc(whole); });
  }
};
}
//- native/mps/Unary.mm
#include <ATen/native/mps/Library.h>
namespace at::native {
static auto& lib = mps::MetalShaderLibrary::getBundledLibrary();
Tensor grow_mps(const Tensor& self) {
  lib.exec_unary_kernel(self, "grow");
  return self;
}
}
"""


def test_a_name_given_to_the_bundled_library_leads_to_its_arithmetic(index_of):
    found = links(index_of(SHADERS), "grow_mps", hops=1)
    assert "call MetalShaderLibrary::exec_unary_kernel Library.h:5" in found
    assert "unary_dense indexing.h:2" in found
    assert "grow_functor::operator() Unary.metal:2" in found
    assert "shrink" not in found
