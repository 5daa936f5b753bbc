#include <ATen/Dispatch.h>
#include <ATen/NativeFunctions.h>
#include <ATen/cuda/KernelUtils.h>
#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/StridedPointer.h>
#include <ATen/native/TriangularOps.h>

namespace at::native {
namespace {

// One thread for each element of c = a @ b, with contiguous a (m by k) and b (k by n).
template <typename scalar_t>
__global__ void gemm_kernel(
    StridedPointer<scalar_t> c, const scalar_t* a, const scalar_t* b, int64_t m, int64_t n, int64_t k) {
  CUDA_KERNEL_LOOP(i, m * n) {
    scalar_t total = 0;
    for (int64_t step = 0; step < k; ++step) {
      total += a[i / n * k + step] * b[step * n + i % n];
    }
    c[i] = total;
  }
}

template <typename scalar_t>
__global__ void zero_outside_triangle_kernel(
    StridedPointer<scalar_t> elements, int64_t numel, Triangle kept) {
  CUDA_KERNEL_LOOP(i, numel) {
    if (!kept.contains(i)) {
      elements[i] = 0;
    }
  }
}

// One thread for each matrix, which suits large batches of small ones.
template <typename scalar_t>
__global__ void potrf_batched_kernel(
    scalar_t* matrices, int64_t* infos, int64_t batch_size, int64_t n, bool upper) {
  CUDA_KERNEL_LOOP(batch, batch_size) {
    infos[batch] = potrf(matrices + batch * n * n, n, upper);
  }
}

void triu_tril_kernel_cuda(const Tensor& self, Triangle kept) {
  const c10::cuda::CUDAGuard guard(self.device());
  AT_DISPATCH_ALL_TYPES_AND(kBool, self.scalar_type(), "triu_tril_cuda", [&] {
    zero_outside_triangle_kernel<scalar_t><<<cuda::GET_BLOCKS(self.numel()), cuda::CUDA_NUM_THREADS>>>(
        StridedPointer<scalar_t>(self), self.numel(), kept);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
}

void cholesky_kernel_cuda(const Tensor& input, const Tensor& infos, bool upper) {
  const c10::cuda::CUDAGuard guard(input.device());
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "cholesky_cuda", [&] {
    potrf_batched_kernel<scalar_t><<<cuda::GET_BLOCKS(infos.numel()), cuda::CUDA_NUM_THREADS>>>(
        input.data_ptr<scalar_t>(), infos.data_ptr<int64_t>(), infos.numel(), input.size(-1), upper);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
}

} // namespace

TORCH_IMPL_FUNC(mm_out_cuda)(const Tensor& self, const Tensor& mat2, const Tensor& result) {
  const c10::cuda::CUDAGuard guard(self.device());
  const Tensor a = self.contiguous();
  const Tensor b = mat2.contiguous();
  AT_DISPATCH_ALL_TYPES(self.scalar_type(), "mm_cuda", [&] {
    gemm_kernel<scalar_t><<<cuda::GET_BLOCKS(result.numel()), cuda::CUDA_NUM_THREADS>>>(
        StridedPointer<scalar_t>(result), a.data_ptr<scalar_t>(), b.data_ptr<scalar_t>(), a.size(0),
        b.size(1), a.size(1));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
}

REGISTER_DISPATCH(triu_tril_stub, &triu_tril_kernel_cuda);
REGISTER_DISPATCH(cholesky_stub, &cholesky_kernel_cuda);

} // namespace at::native
