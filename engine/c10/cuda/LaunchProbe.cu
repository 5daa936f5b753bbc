#include <cuda_runtime.h>

namespace {

__global__ void probe_kernel() {}

} // namespace

// Why this build's kernels cannot run on the current GPU, or null if they can. reftensor/_backend.py asks
// before it imports the build, because an import cannot be undone.
extern "C" __attribute__((visibility("default"))) const char* reftensor_launch_error() {
  probe_kernel<<<1, 1>>>();
  cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) {
    status = cudaStreamSynchronize(nullptr);
  }
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
