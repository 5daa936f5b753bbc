#include <ATen/Dispatch.h>
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>

namespace at::native {

Scalar item(const Tensor& self) {
  TORCH_CHECK(self.numel() == 1, "a Tensor with ", self.numel(), " elements cannot be converted to Scalar");
  return at::_local_scalar_dense(self);
}

Scalar _local_scalar_dense_cpu(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "an empty tensor has no first element");
  return AT_DISPATCH_ALL_TYPES_AND(kBool, self.scalar_type(), "_local_scalar_dense_cpu", [&] {
    return Scalar(c10::load(*self.data_ptr<scalar_t>()));
  });
}

} // namespace at::native
