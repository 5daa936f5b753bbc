"""A tiny framework with each kind of GPU kernel."""

import pytest

import tiny
from opwalk import open_index

SOURCE = """
#- version.txt
1.2.3
#- native/native_functions.yaml
- func: add(Tensor self, Tensor other) -> Tensor
  dispatch:
    CUDA: add_cuda
- func: gelu(Tensor self) -> Tensor
  dispatch:
    CUDA: gelu_cuda
- func: gelu_backward(Tensor self) -> Tensor
- func: _to_copy(Tensor self) -> Tensor
- func: mean(Tensor self) -> Tensor
  dispatch:
    CUDA: mean_cuda
- func: mm(Tensor self, Tensor other) -> Tensor
  dispatch:
    CUDA: mm_cuda
- func: softmax(Tensor self, int dim) -> Tensor
  dispatch:
    CUDA: softmax_cuda
//- native/cuda/Loops.cuh
namespace at::native {
template <int N, typename F>
__global__ void each_element(int count, F f) {
  f(count);
}
template <typename F>
struct PairFunctor {
  __device__ float operator()(float a) const { return f(a, a); }
  F f;
};
template <typename F>
void launch_each(const Tensor& self, F f) {
  each_element<4, F><<<1, 32>>>(1, f);
}
}
//- native/cuda/Kernels.cu
#include <ATen/native/cuda/Loops.cuh>
namespace at::native {
struct SumFunctor {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct MeanOps {
  __device__ float project(float a) const { return a; }
};
Tensor add_cuda(const Tensor& self, const Tensor& other) {
  launch_each(self, PairFunctor<SumFunctor>());
  return self;
}
Tensor gelu_cuda(const Tensor& self) {
  launch_each(self, [] __device__ (float a) { return a; });
  return self;
}
Tensor mean_cuda(const Tensor& self) {
  launch_each(self, MeanOps());
  return self;
}
void gemm_half(const Tensor& self) {
  cublasGemmEx(self);
}
void gemm_float(const Tensor& self) {
  cublasSgemm(self);
}
Tensor mm_cuda(const Tensor& self, const Tensor& other) {
  cublasSetStream(self);
  if (self.dim() == 3) {
    gemm_half(self);
  } else {
    gemm_float(self);
  }
  return self;
}
namespace {
__global__ void softmax_rows(float* data) {
  data[0] = 1;
}
}
void narrow_rows(const Tensor& self) {
  softmax_rows<<<1, 32>>>(nullptr);
}
void wide_rows(const Tensor& self) {
  softmax_rows<<<1, 1024>>>(nullptr);
}
Tensor softmax_cuda(const Tensor& self, int64_t dim) {
  if (self.size(dim) <= 32) {
    narrow_rows(self);
  } else {
    wide_rows(self);
  }
  return self;
}
}
"""


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tiny.write_framework(tmp_path_factory.mktemp("profiled"), SOURCE)


@pytest.fixture(scope="package")
def index(root):
    with open_index(root) as opened:
        yield opened
