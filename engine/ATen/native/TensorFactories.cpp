#include <ATen/EmptyTensor.h>
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>

namespace at::native {

Tensor empty_cpu(
    IntArrayRef size, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  const TensorOptions options = detail::gather_options(dtype, layout, device, pin_memory);
  // This returns a TensorBase. Tensor's constructor from TensorBase&& converts it.
  return at::detail::empty_cpu(size, options.dtype());
}

Tensor empty_strided_cpu(
    IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  const TensorOptions options = detail::gather_options(dtype, layout, device, pin_memory);
  return at::detail::empty_strided_cpu(size, stride, options.dtype());
}

Tensor zeros(
    IntArrayRef size, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  Tensor result = at::empty(size, detail::gather_options(dtype, layout, device, pin_memory));
  result.fill_(0);
  return result;
}

Tensor ones(
    IntArrayRef size, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  Tensor result = at::empty(size, detail::gather_options(dtype, layout, device, pin_memory));
  result.fill_(1);
  return result;
}

Tensor clone(const Tensor& self) {
  Tensor result = at::empty(self.sizes(), self.options());
  result.copy_(self);
  return result;
}

} // namespace at::native
