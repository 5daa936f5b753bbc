#pragma once

#include <ATen/core/TensorBase.h>

namespace at {

// Refuses to write to an expanded tensor, in which several elements are one memory location.
inline void assert_no_internal_overlap(const TensorBase& tensor) {
  for (int64_t dim = 0; tensor.numel() > 0 && dim < tensor.dim(); ++dim) {
    TORCH_CHECK(
        tensor.size(dim) == 1 || tensor.stride(dim) != 0,
        "more than one element of the written-to tensor refers to a single memory location; clone() it "
        "first");
  }
}

// Compares addresses rather than storages, because two storages can wrap one NumPy array.
inline bool may_overlap(const TensorBase& a, const TensorBase& b) {
  const auto begin = [](const TensorBase& t) { return reinterpret_cast<uintptr_t>(t.data_ptr()); };
  const auto end = [&](const TensorBase& t) {
    return begin(t) + compute_storage_nbytes(t.sizes(), t.strides(), t.element_size());
  };
  return a.numel() > 0 && b.numel() > 0 && a.device() == b.device() && begin(a) < end(b) && begin(b) < end(a);
}

// Whether an elementwise write to `output` could change an element of `input` before it has been read.
inline bool has_partial_overlap(const TensorBase& output, const TensorBase& input) {
  const bool same_elements = output.data_ptr() == input.data_ptr() && output.sizes() == input.sizes() &&
      output.strides() == input.strides() && output.scalar_type() == input.scalar_type();
  return !same_elements && may_overlap(output, input);
}

} // namespace at
