"""One small framework for every kind of input. Tests find lines by their text, as a reader would."""

import pytest

import tiny
from opwalk import open_index

SOURCE = r"""
#- native/native_functions.yaml
- func: blend(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: blend
- func: fold(Tensor self) -> Tensor
  dispatch:
    CPU: fold_cpu
- func: warp(Tensor self, Tensor grid) -> Tensor
  dispatch:
    CPU: warp_cpu
#- tools/autograd/derivatives.yaml
- name: blend(Tensor self, Tensor other) -> Tensor
  self: blend_backward_self(grad)
- name: warp(Tensor self, Tensor grid) -> Tensor
  self: grad
  grid: 'not_implemented("warp: grid")'
//- torch/csrc/autograd/FunctionsManual.h
namespace torch::autograd::generated::details {
at::Tensor blend_backward_self(const at::Tensor&);
}
//- torch/csrc/autograd/FunctionsManual.cpp
namespace torch::autograd::generated::details {
Tensor blend_backward_self(const Tensor& grad) { return grad; }
}
//- torch/csrc/autograd/functions.cpp
namespace torch::autograd {
struct CopySlices { variable_list apply(variable_list&& grads) { return grads; } };
void rebase() { auto node = std::make_shared<CopySlices>(); }
}
//- c10/core/TensorImpl.h
namespace c10 {
struct StorageImpl { Allocator* allocator_; DataPtr data_ptr_; };
struct Storage { intrusive_ptr<StorageImpl> storage_impl_; };
struct TensorImpl {
  TensorImpl(const TensorImpl&) = delete;
  Storage storage_;
};
struct SparseImpl : TensorImpl {};
}
//- aten/src/ATen/core/TensorBase.h
#include <c10/core/TensorImpl.h>
namespace at {
class TensorBase {
 public:
  int dim() const { return 0; }
  c10::intrusive_ptr<TensorImpl> impl_;
};
class Tensor : public TensorBase {
 public:
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  explicit Tensor(const TensorBase& kept) {}
  Tensor(TensorBase&& temporary) {}
  Tensor& operator=(const Tensor& other) { return *this; }
  Tensor cpu() const { return *this; }
  ${tensor_method_declarations}
};
TensorBase make_base();
}
namespace torch::autograd {
using Variable = at::Tensor;
}
//- caffe2/core/tensor.h
namespace caffe2 {
class Tensor {
 public:
  Tensor(const Tensor& other) = delete;
  Tensor(Tensor&& other) = default;
  enum Unsafe { Aliasing };
  using Pointer = c10::intrusive_ptr<c10::TensorImpl>;
  Pointer impl_;
};
}
//- aten/src/ATen/Dispatch.h
#define AT_DISPATCH_SWITCH(TYPE, NAME, ...) switch (TYPE) { __VA_ARGS__ }
#define AT_DISPATCH_CASE(TYPE, ...) case TYPE: __VA_ARGS__();
#define AT_DISPATCH_V2(TYPE, NAME, BODY, ...) AT_DISPATCH_SWITCH(TYPE, NAME, BODY)
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(at::ScalarType::Double, __VA_ARGS__) AT_DISPATCH_CASE(at::ScalarType::Float, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(EXTRA, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
//- native/Blend.h
namespace at::native {
DECLARE_DISPATCH(void (*)(const Tensor&), blend_stub);
}
//- native/Blend.cpp
#include <ATen/core/TensorBase.h>
#include <ATen/native/Blend.h>
#define CHECK_RANK(t) \
  TORCH_CHECK(t.dim() < 9, "a rank of ", t.dim(), " is more than this kernel can take")
namespace at {
TensorBase make_base() { return TensorBase(); }
}
namespace at::native {
DEFINE_DISPATCH(blend_stub);
// In a comment: "cannot blend shapes " and " along dimension " raise nothing.
Tensor blend(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.dim() == other.dim(),
      "cannot blend shapes ", self.sizes(), " and ", other.sizes(), " along "
      "dimension ", 0);
  TORCH_INTERNAL_ASSERT(self.dim() >= 0);
  blend_stub(self.device().type(), self);
  return self;
}
Tensor fold_cpu(const Tensor& self) {
  CHECK_RANK(self);
  TensorBase kept = make_base();
  Tensor copy(kept);
  Tensor same = self.cpu();
  return make_base();
}
Tensor warp_cpu(const Tensor& self, const Tensor& grid) {
  std::ostringstream out;
  out << "the grid has " << grid.dim();
  out << " axes, but warp needs " << 4;
  throw std::runtime_error(out.str());
}
}
//- native/cpu/BlendKernel.cpp
#include <ATen/native/Blend.h>
namespace at::native {
static void blend_kernel(const Tensor& self) {
  AT_DISPATCH_FLOATING_TYPES_AND(kHalf, self.scalar_type(), "blend_cpu", [&] { auto other = kLong; });
}
REGISTER_DISPATCH(blend_stub, &blend_kernel);
}
//- native/cpu/ArmsKernel.cpp
#if defined(__aarch64__)
#define _DISPATCH_WIDE(TYPE, NAME, ...) AT_DISPATCH_FLOATING_TYPES_AND(kHalf, TYPE, NAME, __VA_ARGS__)
#else
#define _DISPATCH_WIDE(TYPE, NAME, ...) AT_DISPATCH_FLOATING_TYPES_AND(kBool, TYPE, NAME, __VA_ARGS__)
#endif
void either(const Tensor& self) { _DISPATCH_WIDE(self.scalar_type(), "either", [&] {}); }
#if defined(__aarch64__) // only one arm can be meant
void arm(const Tensor& self) { _DISPATCH_WIDE(self.scalar_type(), "arm", [&] {}); }
#endif
#define _DISPATCH_ONE(NAME) AT_DISPATCH_V2(kInt, NAME, AT_WRAP([&] {}), kInt)
#undef _DISPATCH_ONE
#define _DISPATCH_ONE(NAME) AT_DISPATCH_V2(kInt, NAME, AT_WRAP([&] {}), kShort)
constexpr char kept_name[] = "kept";
void by_constant() { AT_DISPATCH_V2(kInt, kept_name, AT_WRAP([&] {}), kByte); }
#define DEFINE_KERNEL(op) void op##_kernel() { AT_DISPATCH_V2(kInt, #op "_pasted", AT_WRAP([&] {}), kChar); }
DEFINE_KERNEL(twist)
void again() { _DISPATCH_ONE("again"); }
void within(const Tensor& self) {
  AT_DISPATCH_V2(self.scalar_type(), "within", AT_WRAP([&] {
  }),
#ifdef USE_ROCM
  kBFloat16,
#endif
  kFloat);
}
//- native/cuda/Loops.cuh
namespace at::native {
template <int n, typename F> __global__ void elementwise_kernel(F f) { f(0); }
template <typename F> void gpu_kernel(F f) { elementwise_kernel<4, F><<<1, 32>>>(f); }
}
//- native/cuda/BlendKernel.cu
#include <ATen/native/Blend.h>
#include <ATen/native/cuda/Loops.cuh>
namespace at::native {
template <typename T> struct BlendFunctor { T operator()(T x) const { return x; } };
void blend_kernel_cuda(const Tensor& self) {
  gpu_kernel(BlendFunctor<float>());
}
REGISTER_DISPATCH(blend_stub, &blend_kernel_cuda);
}
//- torch/csrc/make.h
namespace torch {
struct PythonArgs { int idx; int device(int i) { return i; } };
struct PythonArgParser {
  PythonArgParser(std::vector<std::string> signatures) {}
  PythonArgs parse(PyObject* args, PyObject* kwargs) { return {}; }
};
int construct(PythonArgs& r);
}
//- torch/csrc/make.cpp
#include <torch/csrc/make.h>
namespace torch {
int device_or(int fallback, PythonArgs& args, int64_t at) {
  return args.device(static_cast<int>(at));
}
int construct(PythonArgs& r) {
  enum { ARG_FIRST = 0 };
  enum { ARG_SIZE = ARG_FIRST, ARG_DEVICE };
  if (r.idx == 0) {
    return r.device(2);
  } else if (r.idx == 1) {
    return device_or(0, r, ARG_DEVICE);
  }
}
}
//- torch/csrc/autograd/python_torch_functions_manual.cpp
#include <torch/csrc/make.h>
namespace torch::autograd {
static PyObject* THPVariable_make(PyObject* self, PyObject* args, PyObject* kwargs) {
  static PythonArgParser parser({
      "make(PyObject* data, *, ScalarType dtype=None, Device? device=None)",
      "make(IntArrayRef[2] size={1,1}, Device where=None, bool pin=False)",
  });
  auto r = parser.parse(args, kwargs);
  return wrap(construct(r));
}
static PyMethodDef torch_functions_manual[] = {{"make", THPVariable_make, 0, nullptr}};
}
#- torch/nn/functional.py
import torch
def mix(input, p):
    '''Says that the mixing rate has to be below one, but got nothing.'''
    if p > 1:
        raise ValueError(
            f"the mixing rate has to be "
            f"below one, but got {p}"
        )
    return torch.blend(input, input)
"""


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tiny.write_framework(tmp_path_factory.mktemp("explained"), SOURCE)


@pytest.fixture(scope="package")
def index(root):
    with open_index(root) as opened:
        yield opened


@pytest.fixture(scope="package")
def at():
    """`at("text")` is the FILE:LINE of the one line that holds it."""

    def find(text):
        (found,) = [
            f"{path}:{number}"
            for path, content in tiny.split(SOURCE).items()
            for number, line in enumerate(content.split("\n"), 1)
            if text in line
        ]
        return found

    return find
