#include <ATen/Dispatch.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Functors.h>

#include <ATen/native/cuda/Loops.cuh>

namespace at::native {

static void add_kernel_cuda(TensorIteratorBase& iter, const Scalar& alpha) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(), "add_cuda", [&] { gpu_kernel(iter, AddFunctor<scalar_t>{alpha.to<scalar_t>()}); });
}

static void mul_kernel_cuda(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(), "mul_cuda", [&] { gpu_kernel(iter, MulFunctor<scalar_t>()); });
}

static void eq_kernel_cuda(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(1), "eq_cuda", [&] { gpu_kernel(iter, EqFunctor<scalar_t>()); });
}

static void ne_kernel_cuda(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(1), "ne_cuda", [&] { gpu_kernel(iter, NeFunctor<scalar_t>()); });
}

static void lt_kernel_cuda(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(1), "lt_cuda", [&] { gpu_kernel(iter, LtFunctor<scalar_t>()); });
}

static void le_kernel_cuda(TensorIteratorBase& iter) {
  AT_DISPATCH_ALL_TYPES_AND(
      kBool, iter.dtype(1), "le_cuda", [&] { gpu_kernel(iter, LeFunctor<scalar_t>()); });
}

REGISTER_DISPATCH(add_stub, &add_kernel_cuda);
REGISTER_DISPATCH(mul_stub, &mul_kernel_cuda);
REGISTER_DISPATCH(eq_stub, &eq_kernel_cuda);
REGISTER_DISPATCH(ne_stub, &ne_kernel_cuda);
REGISTER_DISPATCH(lt_stub, &lt_kernel_cuda);
REGISTER_DISPATCH(le_stub, &le_kernel_cuda);

} // namespace at::native
