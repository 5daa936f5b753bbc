#include <ATen/Dispatch.h>
#include <ATen/Functions.h>
#include <ATen/cuda/KernelUtils.h>
#include <ATen/native/ReduceOps.h>

namespace at::native {
namespace {

constexpr int64_t kItemsPerThread = 64;

// Shortens each row from `length` to `parts`. Neighbouring threads read neighbouring elements.
template <typename scalar_t>
__global__ void reduce_kernel(
    scalar_t* out, const scalar_t* in, int64_t rows, int64_t length, int64_t parts) {
  CUDA_KERNEL_LOOP(i, rows * parts) {
    const scalar_t* row = in + i / parts * length;
    scalar_t total = 0;
    for (int64_t column = i % parts; column < length; column += parts) {
      total += c10::load(row[column]);
    }
    out[i] = total;
  }
}

// A tree of partial sums, with one launch for each level.
void sum_kernel_cuda(const Tensor& result, const Tensor& rows) {
  const c10::cuda::CUDAGuard guard(result.device());
  const int64_t count = rows.size(0);
  for (Tensor level = rows; !level.is_same(result);) {
    const int64_t length = level.size(1);
    const int64_t parts = std::max<int64_t>(length - 1, 0) / kItemsPerThread + 1;
    const Tensor next = parts == 1 ? result : at::empty({count, parts}, result.options());
    AT_DISPATCH_ALL_TYPES_AND(kBool, result.scalar_type(), "sum_cuda", [&] {
      reduce_kernel<scalar_t><<<cuda::GET_BLOCKS(count * parts), cuda::CUDA_NUM_THREADS>>>(
          next.data_ptr<scalar_t>(), level.data_ptr<scalar_t>(), count, length, parts);
      C10_CUDA_KERNEL_LAUNCH_CHECK();
    });
    level = next;
  }
}

} // namespace

REGISTER_DISPATCH(sum_stub, &sum_kernel_cuda);

} // namespace at::native
