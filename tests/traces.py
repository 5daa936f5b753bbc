"""Writes traces as PyTorch's profiler would, from an outline of what holds what."""

import itertools
import json

EACH = "void at::native::each_element<4, at::native::{0} >(int, at::native::{0})"
SUM = EACH.format("PairFunctor<at::native::SumFunctor>")
SOFTMAX = "void at::native::(anonymous namespace)::softmax_rows(float*)"
OLD_CATEGORIES = {"cpu_op": "Operator", "user_annotation": "Operator", "cuda_runtime": "Runtime"}
OLD_CATEGORIES |= {"kernel": "Kernel", "gpu_memcpy": "Memcpy"}
# A tiny framework with each kind of GPU kernel.
PROFILED = """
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


def span(category, name, *inner, own=2, **arguments):
    return {"cat": category, "name": name, "inner": inner, "own": own, "args": arguments}


def op(name, inputs="", *inner, own=2, **arguments):
    """`inputs` is like `float:4x8 long:3 -1`; a tensor's strides follow a slash."""
    if inputs:
        columns = zip(*map(_input, inputs.split()), strict=True)
        names = ("Input type", "Input Dims", "Input Strides", "Concrete Inputs")
        arguments |= dict(zip(names, map(list, columns), strict=True))
    return span(
        "cpu_op", name if ":" in name or not name.islower() else f"aten::{name}", *inner, own=own, **arguments
    )


def _input(word):
    dtype, is_tensor, sizes = word.rpartition(":")
    if not is_tensor:
        return ("", [], [], "") if word == "None" else ("Scalar", [], [], word)
    shape, _, strides = ([int(n) for n in part.split("x") if n.isdigit()] for part in sizes.partition("/"))
    return dtype, shape, strides, ""


def frame(name, *inner):
    return span("python_function", name, *inner)


def module(name, line, *inner):
    return frame(
        f"nn.Module: {name}", frame("torch/nn/modules/module.py(9): _call_impl", frame(line, *inner))
    )


def backward(name, sequence, *inner):
    numbers = {"Sequence number": sequence, "Fwd thread id": 1}
    return op(f"autograd::engine::evaluate_function: {name}", "", op(name, "", *inner, **numbers), **numbers)


def launch(*kernels, name="cudaLaunchKernel", category="kernel", own=2):
    """Each kernel is its name and its microseconds."""
    return span("cuda_runtime", name, own=own) | {"work": [(category, *kernel) for kernel in kernels]}


def events(*threads, is_old=False):
    listed, numbers, now = [], itertools.count(1), 0

    def add(category, name, thread, start, duration, arguments):
        category = OLD_CATEGORIES.get(category, category) if is_old else category
        where = {"pid": 7, "tid": str(thread) if is_old else thread, "ts": 1.6e15 + start, "dur": duration}
        listed.append({"ph": "X", "cat": category, "name": name, **where, "args": arguments})

    def lay_out(item, thread):
        nonlocal now
        start, arguments = now, {"External id": next(numbers), **item["args"]}
        now += 1
        for inner in item["inner"]:
            lay_out(inner, thread)
        now += item["own"] - 1
        if "work" in item:
            arguments["correlation"] = arguments["External id"]
        add(item["cat"], item["name"], thread, start, now - start, arguments)
        for category, name, duration in item.get("work", ()):
            add(category, name, "stream 7", 1e6 + start, duration, dict(arguments))

    for thread, items in enumerate(threads, 1):
        for item in items:
            lay_out(item, thread)
    return listed


def write(path, listed, **metadata):
    path.write_text(
        json.dumps({"schemaVersion": 1, **metadata, "traceEvents": listed}, ensure_ascii=False), "utf-8"
    )
    return path


def step():
    """A training step on that framework: 1,000 µs of kernels, 300 of them backward."""
    product = op(
        "mm", "float:4x8 float:8x8", launch(("ampere_sgemm_64x64_nn", 400)), **{"Sequence number": 5}
    )
    softmax = op("softmax", "float:4x64 1", launch((SOFTMAX, 200)), **{"Sequence number": 6})
    sums = [op("add", "float:4 float:4", launch((SUM, 45))) for _ in range(2)]
    copy = launch(("Memcpy DtoH (Device -> Pinned)", 10), name="cudaMemcpyAsync", category="gpu_memcpy")
    wait = span("cuda_runtime", "cudaStreamSynchronize", own=70)
    read = op("item", "float:", op("_local_scalar_dense", "float:", copy, wait))
    layers = (
        module("Linear_1", "model.py(10): forward", product),
        module("Linear_12", "model.py(20): forward", softmax),
    )
    forward = [frame("train.py(3): step", module("Net_0", "model.py(30): forward", *layers, *sums), read)]
    derivative = op("mm", "float:2x4x8 float:8x8", launch(("ampere_hgemm_64x64_nt", 300)))
    return forward, [backward("MmBackward0", 5, derivative)]
