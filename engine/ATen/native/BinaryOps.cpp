#include <ATen/Dispatch.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/BinaryOps.h>

namespace at::meta {

TORCH_META_FUNC2(add, Tensor)(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  build_binary_op(self, other);
  TORCH_CHECK(
      isFloatingType(dtype()) || !alpha.isFloatingPoint(),
      "For integral input tensors, argument alpha must not be a floating point number.");
  TORCH_CHECK(dtype() != kBool || alpha.to<int64_t>() >= 0, "bool tensors cannot be subtracted");
}

TORCH_META_FUNC2(mul, Tensor)(const Tensor& self, const Tensor& other) {
  build_binary_op(self, other);
}

} // namespace at::meta

namespace at::native {

DEFINE_DISPATCH(add_stub);
DEFINE_DISPATCH(mul_stub);
DEFINE_DISPATCH(eq_stub);
DEFINE_DISPATCH(ne_stub);
DEFINE_DISPATCH(lt_stub);
DEFINE_DISPATCH(le_stub);

// `*this` is the TensorIterator that the meta function built.
TORCH_IMPL_FUNC(add_out)(const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& result) {
  add_stub(device_type(), *this, alpha);
}

TORCH_IMPL_FUNC(mul_out)(const Tensor& self, const Tensor& other, const Tensor& result) {
  mul_stub(device_type(), *this);
}

static Tensor wrapped_scalar_tensor(const Scalar& value) {
  Tensor tensor = detail::empty_cpu({}, value.type());
  AT_DISPATCH_ALL_TYPES_AND(kBool, value.type(), "wrapped_scalar_tensor", [&] {
    *tensor.data_ptr<scalar_t>() = value.to<scalar_t>();
  });
  tensor.unsafeGetTensorImpl()->is_wrapped_number = true;
  return tensor;
}

Tensor add(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return at::add(self, wrapped_scalar_tensor(other), alpha);
}

Tensor& add_(Tensor& self, const Scalar& other, const Scalar& alpha) {
  return self.add_(wrapped_scalar_tensor(other), alpha);
}

Tensor mul(const Tensor& self, const Scalar& other) {
  return at::mul(self, wrapped_scalar_tensor(other));
}

Tensor& mul_(Tensor& self, const Scalar& other) {
  return self.mul_(wrapped_scalar_tensor(other));
}

Tensor eq(const Tensor& self, const Tensor& other) {
  TensorIterator iter = TensorIterator::comparison_op(self, other);
  eq_stub(iter.device_type(), iter);
  return iter.tensor(0);
}

Tensor ne(const Tensor& self, const Tensor& other) {
  TensorIterator iter = TensorIterator::comparison_op(self, other);
  ne_stub(iter.device_type(), iter);
  return iter.tensor(0);
}

Tensor lt(const Tensor& self, const Tensor& other) {
  TensorIterator iter = TensorIterator::comparison_op(self, other);
  lt_stub(iter.device_type(), iter);
  return iter.tensor(0);
}

Tensor le(const Tensor& self, const Tensor& other) {
  TensorIterator iter = TensorIterator::comparison_op(self, other);
  le_stub(iter.device_type(), iter);
  return iter.tensor(0);
}

Tensor gt(const Tensor& self, const Tensor& other) {
  return at::lt(other, self);
}

Tensor ge(const Tensor& self, const Tensor& other) {
  return at::le(other, self);
}

Tensor eq(const Tensor& self, const Scalar& other) {
  return at::eq(self, wrapped_scalar_tensor(other));
}

Tensor ne(const Tensor& self, const Scalar& other) {
  return at::ne(self, wrapped_scalar_tensor(other));
}

Tensor lt(const Tensor& self, const Scalar& other) {
  return at::lt(self, wrapped_scalar_tensor(other));
}

Tensor le(const Tensor& self, const Scalar& other) {
  return at::le(self, wrapped_scalar_tensor(other));
}

Tensor gt(const Tensor& self, const Scalar& other) {
  return at::gt(self, wrapped_scalar_tensor(other));
}

Tensor ge(const Tensor& self, const Scalar& other) {
  return at::ge(self, wrapped_scalar_tensor(other));
}

} // namespace at::native
