#include <ATen/Dispatch.h>
#include <ATen/native/Fill.h>
#include <ATen/native/Functors.h>
#include <ATen/native/cpu/Loops.h>

namespace at::native {
namespace {

void fill_kernel(TensorIterator& iter, const Scalar& value) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(), "fill_cpu", [&] {
    cpu_kernel(iter, FillFunctor<scalar_t>{value.to<scalar_t>()});
  });
}

} // namespace

REGISTER_DISPATCH(fill_stub, &fill_kernel);

} // namespace at::native
