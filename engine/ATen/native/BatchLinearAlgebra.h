#pragma once

#include <ATen/core/TensorBody.h>
#include <ATen/native/DispatchStub.h>

#include <cmath>

namespace at::native {

// Factors each matrix of the contiguous `input` in place, and puts potrf's answer for it in `infos`.
using cholesky_fn = void (*)(const Tensor& input, const Tensor& infos, bool upper);
DECLARE_DISPATCH(cholesky_fn, cholesky_stub);

// Does the job of LAPACK's routine of this name: overwrites one triangle of the n by n matrix `a` with its
// Cholesky factor. Returns 0, or the order of the first leading minor that is not positive definite.
template <typename scalar_t>
C10_HOST_DEVICE int64_t potrf(scalar_t* a, int64_t n, bool upper) {
  // The upper factor is the lower factor with rows and columns swapped.
  const int64_t down = upper ? 1 : n;
  const int64_t across = upper ? n : 1;
  for (int64_t row = 0; row < n; ++row) {
    for (int64_t column = 0; column <= row; ++column) {
      scalar_t& entry = a[row * down + column * across];
      for (int64_t k = 0; k < column; ++k) {
        entry -= a[row * down + k * across] * a[column * down + k * across];
      }
      if (column < row) {
        entry /= a[column * (n + 1)];
      } else if (entry > 0) {
        entry = std::sqrt(entry);
      } else {
        return row + 1;
      }
    }
  }
  return 0;
}

} // namespace at::native
