#pragma once

#include <c10/util/ArrayRef.h>

namespace at::native {

// c = a @ b, for contiguous a (m by k) and b (k by n). The inner loop runs along rows, so it vectorises.
template <typename scalar_t>
void gemm(
    scalar_t* c, c10::IntArrayRef c_strides, const scalar_t* a, const scalar_t* b, int64_t m, int64_t n,
    int64_t k) {
  std::vector<scalar_t> row;
  for (int64_t i = 0; i < m && n > 0; ++i) {
    row.assign(n, 0);
    for (int64_t step = 0; step < k; ++step) {
      const scalar_t factor = a[i * k + step];
      for (int64_t j = 0; j < n; ++j) {
        row[j] += factor * b[step * n + j];
      }
    }
    for (int64_t j = 0; j < n; ++j) {
      c[i * c_strides[0] + j * c_strides[1]] = row[j];
    }
  }
}

} // namespace at::native
