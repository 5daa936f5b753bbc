#include <ATen/Dispatch.h>
#include <ATen/native/Fill.h>
#include <ATen/native/Functors.h>

#include <ATen/native/cuda/Loops.cuh>

namespace at::native {

static void fill_kernel_cuda(TensorIterator& iter, const Scalar& value) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(), "fill_cuda", [&] {
    gpu_kernel(iter, FillFunctor<scalar_t>{value.to<scalar_t>()});
  });
}

REGISTER_DISPATCH(fill_stub, &fill_kernel_cuda);

} // namespace at::native
