#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/cuda/EmptyTensor.h>

namespace at::native {

Tensor empty_cuda(
    IntArrayRef size, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  return at::detail::empty_cuda(size, detail::gather_options(dtype, layout, device, pin_memory));
}

Tensor empty_strided_cuda(
    IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory) {
  return at::detail::empty_strided_cuda(
      size, stride, detail::gather_options(dtype, layout, device, pin_memory));
}

} // namespace at::native
