#pragma once

#include <c10/core/Device.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/util/Exception.h>
#include <cuda_runtime.h>

// A failure stays behind as the thread's last error, which the next launch would report as its own.
#define C10_CUDA_CHECK(call)                                          \
  do {                                                                \
    const cudaError_t status = (call);                                \
    if (status != cudaSuccess) {                                      \
      cudaGetLastError();                                             \
      TORCH_CHECK(false, "CUDA error: ", cudaGetErrorString(status)); \
    }                                                                 \
  } while (false)

#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

namespace c10::cuda {

// Allocations and launches go to the thread's current device. This changes it for one scope.
class CUDAGuard {
 public:
  explicit CUDAGuard(Device device) : previous_(current_device()) {
    C10_CUDA_CHECK(cudaSetDevice(device.index()));
  }
  CUDAGuard(const CUDAGuard&) = delete;
  ~CUDAGuard() { cudaSetDevice(previous_); }

 private:
  int previous_;
};

} // namespace c10::cuda
