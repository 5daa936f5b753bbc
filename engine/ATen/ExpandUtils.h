#pragma once

#include <ATen/core/TensorBody.h>

namespace at {

// The strides that make `tensor` read as if it had `sizes`: 0 in each broadcast dimension.
DimVector broadcast_strides(const TensorBase& tensor, IntArrayRef sizes);

// Undoes broadcasting, by summing the dimensions that it added or stretched.
Tensor sum_to(const Tensor& tensor, IntArrayRef sizes);

} // namespace at
