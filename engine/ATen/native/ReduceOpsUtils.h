#pragma once

#include <ATen/core/TensorBase.h>

#include <bitset>

namespace at::native {

using DimMask = std::bitset<kMaxDims>;

// As in PyTorch, naming no dimensions means all of them.
inline DimMask make_dim_mask(IntArrayRef dims, int64_t ndim) {
  DimMask mask;
  for (int64_t dim : dims) {
    dim = maybe_wrap_dim(dim, ndim);
    TORCH_CHECK(!mask[dim], "dim ", dim, " appears multiple times in the list of dims");
    mask.set(dim);
  }
  return dims.empty() ? mask.flip() : mask;
}

inline DimVector reduced_shape(IntArrayRef sizes, const DimMask& reduced, bool keepdim) {
  DimVector shape;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (!reduced[dim] || keepdim) {
      shape.push_back(reduced[dim] ? 1 : sizes[dim]);
    }
  }
  return shape;
}

} // namespace at::native
