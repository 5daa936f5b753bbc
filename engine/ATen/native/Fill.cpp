#include <ATen/NativeFunctions.h>
#include <ATen/native/Fill.h>

namespace at::native {

DEFINE_DISPATCH(fill_stub);

Tensor& fill_(Tensor& self, const Scalar& value) {
  TensorIterator iter = TensorIterator::nullary_op(self);
  fill_stub(iter.device_type(), iter, value);
  return self;
}

} // namespace at::native
