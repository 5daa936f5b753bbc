#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>

namespace c10::cuda {

int device_count() {
  int count = 0;
  C10_CUDA_CHECK(cudaGetDeviceCount(&count));
  return count;
}

int current_device() {
  int index = 0;
  C10_CUDA_CHECK(cudaGetDevice(&index));
  return index;
}

bool is_emulated() {
#ifdef __CUDACC__
  return false;
#else
  return true;
#endif
}

} // namespace c10::cuda
