#pragma once

#include <c10/cuda/CUDAGuard.h>

#include <algorithm>

namespace at::cuda {

constexpr unsigned CUDA_NUM_THREADS = 256;

// Enough blocks for one thread per item, within limits; CUDA_KERNEL_LOOP covers any items beyond them.
inline unsigned GET_BLOCKS(int64_t items) {
  return static_cast<unsigned>(std::clamp<int64_t>((items - 1) / CUDA_NUM_THREADS + 1, 1, 65535));
}

} // namespace at::cuda

// Each thread starts at its own index and steps by the size of the whole grid.
#define CUDA_KERNEL_LOOP(i, n) \
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
