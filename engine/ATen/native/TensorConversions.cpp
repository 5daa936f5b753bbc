#include <ATen/EmptyTensor.h>
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::native {

static Device ensure_has_index(Device device) {
  return device.is_cuda() && !device.has_index() ? Device(kCUDA, c10::cuda::current_device()) : device;
}

static bool to_will_alias(const Tensor& self, ScalarType dtype, Device device, bool copy) {
  return !copy && self.scalar_type() == dtype && self.device() == device;
}

// `to` is composite, so autograd sees only _to_copy, and only when there really is a copy.
static Tensor to_impl(const Tensor& self, ScalarType dtype, Device device, bool non_blocking, bool copy) {
  if (to_will_alias(self, dtype, ensure_has_index(device), copy)) {
    return self;
  }
  return at::_to_copy(self, TensorOptions(dtype).device(device), non_blocking);
}

Tensor to(
    const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory, bool non_blocking, bool copy) {
  const TensorOptions options = detail::gather_options(
      dtype.value_or(self.scalar_type()), layout, device.value_or(self.device()), pin_memory);
  return to_impl(self, options.dtype(), options.device(), non_blocking, copy);
}

Tensor to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy) {
  return to_impl(self, dtype, device, non_blocking, copy);
}

Tensor to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy) {
  return to_impl(self, dtype, self.device(), non_blocking, copy);
}

// There is no kernel for moving a tensor: allocate at the destination, then copy_.
Tensor _to_copy(
    const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
    std::optional<Device> device, std::optional<bool> pin_memory, bool non_blocking) {
  const TensorOptions options = detail::gather_options(
      dtype.value_or(self.scalar_type()), layout, device.value_or(self.device()), pin_memory);
  Tensor result = at::empty(self.sizes(), options);
  result.copy_(self, non_blocking);
  return result;
}

Tensor contiguous(const Tensor& self) {
  if (self.is_contiguous()) {
    return self;
  }
  return self.clone();
}

} // namespace at::native
