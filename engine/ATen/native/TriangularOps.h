#pragma once

#include <ATen/core/TensorBody.h>
#include <ATen/native/DispatchStub.h>

namespace at::native {

// The part of each matrix in a batch that tril_ or triu_ keeps.
struct Triangle {
  int64_t rows;
  int64_t columns;
  int64_t diagonal;
  bool upper;

  // `index` counts the batch's elements in row-major order.
  C10_HOST_DEVICE bool contains(int64_t index) const {
    const int64_t above_diagonal = index % columns - index / columns % rows;
    return upper ? above_diagonal >= diagonal : above_diagonal <= diagonal;
  }
};

// Zeroes everything outside the triangle.
using triangle_fn = void (*)(const Tensor& self, Triangle kept);
DECLARE_DISPATCH(triangle_fn, triu_tril_stub);

} // namespace at::native
