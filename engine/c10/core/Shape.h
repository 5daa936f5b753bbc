#pragma once

#include <c10/util/ArrayRef.h>

namespace c10 {

// CUDA kernels receive sizes and strides in fixed arrays of this length.
constexpr int kMaxDims = 25;

// The number of elements. Refuses negative sizes, too many dimensions and sizes that overflow.
int64_t safe_compute_numel(IntArrayRef sizes);

DimVector contiguous_strides(IntArrayRef sizes);

// The bytes from a tensor's first element to the end of its last.
int64_t compute_storage_nbytes(IntArrayRef sizes, IntArrayRef strides, int64_t element_size);

// Turns a negative dimension into a positive one. A 0-d tensor accepts 0 and -1.
int64_t maybe_wrap_dim(int64_t dim, int64_t ndim);

// The shape that two shapes broadcast to.
DimVector infer_size(IntArrayRef a, IntArrayRef b);

} // namespace c10
