#pragma once

#include <ATen/cuda/KernelUtils.h>
#include <ATen/native/StridedPointer.h>

namespace at::native {

// Every elementwise operator launches this one kernel. In a profile, only the functor tells them apart.
template <typename Functor, typename Out, typename... In>
__global__ void elementwise_kernel(
    int64_t numel, Functor op, StridedPointer<Out> out, StridedPointer<In>... in) {
  CUDA_KERNEL_LOOP(i, numel) {
    out[i] = op(c10::load(in[i])...);
  }
}

template <typename Functor, typename... Operands>
void launch_kernel(int64_t numel, Functor op, Operands... operands) {
  elementwise_kernel<<<cuda::GET_BLOCKS(numel), cuda::CUDA_NUM_THREADS>>>(numel, op, operands...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

// Applies `op` to every element. All operands are on one device.
template <typename Functor>
void gpu_kernel(TensorIteratorBase& iter, Functor op) {
  const c10::cuda::CUDAGuard guard(iter.device());
  std::apply(
      [&](auto... operands) { launch_kernel(iter.numel(), op, operands...); },
      operands_for(iter, &Functor::operator()));
  iter.cast_outputs();
}

} // namespace at::native
