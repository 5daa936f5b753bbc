#include <ATen/Dispatch.h>
#include <ATen/NativeFunctions.h>
#include <c10/cuda/CUDAGuard.h>

namespace at::native {

// This wait is why item() is slow on a GPU: every kernel queued before it has to finish.
Scalar _local_scalar_dense_cuda(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "an empty tensor has no first element");
  const c10::cuda::CUDAGuard guard(self.device());
  return AT_DISPATCH_ALL_TYPES_AND(kBool, self.scalar_type(), "_local_scalar_dense_cuda", [&] {
    scalar_t value;
    C10_CUDA_CHECK(cudaMemcpyAsync(&value, self.data_ptr(), sizeof value, cudaMemcpyDeviceToHost, nullptr));
    C10_CUDA_CHECK(cudaStreamSynchronize(nullptr));
    return Scalar(c10::load(value));
  });
}

} // namespace at::native
