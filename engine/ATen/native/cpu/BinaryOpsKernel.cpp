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

void eq_kernel(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(1), "eq_cpu", [&] { cpu_kernel(iter, EqFunctor<scalar_t>()); });
}

void ne_kernel(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(1), "ne_cpu", [&] { cpu_kernel(iter, NeFunctor<scalar_t>()); });
}

void lt_kernel(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(1), "lt_cpu", [&] { cpu_kernel(iter, LtFunctor<scalar_t>()); });
}

void le_kernel(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(1), "le_cpu", [&] { cpu_kernel(iter, LeFunctor<scalar_t>()); });
}

} // namespace

REGISTER_DISPATCH(add_stub, &add_kernel);
REGISTER_DISPATCH(mul_stub, &mul_kernel);
REGISTER_DISPATCH(eq_stub, &eq_kernel);
REGISTER_DISPATCH(ne_stub, &ne_kernel);
REGISTER_DISPATCH(lt_stub, &lt_kernel);
REGISTER_DISPATCH(le_stub, &le_kernel);

} // namespace at::native
