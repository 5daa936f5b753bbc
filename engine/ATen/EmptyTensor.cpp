#include <ATen/EmptyTensor.h>

namespace at::detail {

TensorBase empty_cpu(IntArrayRef size, ScalarType dtype) {
  return empty_strided_cpu(size, contiguous_strides(size), dtype);
}

TensorBase empty_strided_cpu(IntArrayRef size, IntArrayRef stride, ScalarType dtype) {
  const int64_t nbytes = compute_storage_nbytes(size, stride, elementSize(dtype));
  Storage storage(allocate_cpu(nbytes), nbytes, kCPU);
  return TensorBase(make_intrusive<TensorImpl>(std::move(storage), dtype, size, stride, 0));
}

TensorOptions gather_options(
    std::optional<ScalarType> dtype, std::optional<Layout>, std::optional<Device> device,
    std::optional<bool> pin_memory) {
  TORCH_CHECK_NOT_IMPLEMENTED(!pin_memory.value_or(false), "reftensor has no pinned memory");
  return TensorOptions().dtype(dtype).device(device);
}

} // namespace at::detail
