#include <ATen/Dispatch.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Functors.h>
#include <ATen/native/cpu/Loops.h>

namespace at::native {
namespace {

void add_kernel(TensorIteratorBase& iter, const Scalar& alpha) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(), "add_cpu", [&] { cpu_kernel(iter, AddFunctor<scalar_t>{alpha.to<scalar_t>()}); });
}

void mul_kernel(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(), "mul_cpu", [&] { cpu_kernel(iter, MulFunctor<scalar_t>()); });
}

} // namespace

REGISTER_DISPATCH(add_stub, &add_kernel);
REGISTER_DISPATCH(mul_stub, &mul_kernel);

} // namespace at::native
