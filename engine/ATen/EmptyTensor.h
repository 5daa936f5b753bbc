#pragma once

#include <ATen/core/TensorBase.h>

// Allocation needs no operators, so it is written against TensorBase.
namespace at::detail {

TensorBase empty_cpu(IntArrayRef size, ScalarType dtype);
TensorBase empty_strided_cpu(IntArrayRef size, IntArrayRef stride, ScalarType dtype);

// Gathers a schema's four tensor options, refusing those that the engine does not have.
TensorOptions gather_options(
    std::optional<ScalarType> dtype, std::optional<Layout> layout, std::optional<Device> device,
    std::optional<bool> pin_memory);

} // namespace at::detail
