#include <c10/core/Shape.h>
#include <c10/util/Exception.h>

namespace c10 {

int64_t safe_compute_numel(IntArrayRef sizes) {
  TORCH_CHECK(
      sizes.size() <= kMaxDims, "tensors have at most ", kMaxDims, " dimensions, but got ", sizes.size());
  // Zeros are left out of the product, because an empty tensor's strides must not overflow either.
  int64_t product = 1;
  bool empty = false;
  for (int64_t size : sizes) {
    TORCH_CHECK(size >= 0, "Trying to create tensor with negative dimension ", size, ": ", sizes);
    empty |= size == 0;
    TORCH_CHECK(
        !__builtin_mul_overflow(product, size ? size : 1, &product), "sizes ", sizes, " overflow int64");
  }
  return empty ? 0 : product;
}

DimVector contiguous_strides(IntArrayRef sizes) {
  safe_compute_numel(sizes);
  DimVector strides(sizes.size());
  int64_t stride = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

int64_t compute_storage_nbytes(IntArrayRef sizes, IntArrayRef strides, int64_t element_size) {
  TORCH_CHECK(sizes.size() == strides.size(), "sizes ", sizes, " and strides ", strides, " differ in length");
  const bool empty = safe_compute_numel(sizes) == 0;
  int64_t nbytes = element_size;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    TORCH_CHECK(strides[dim] >= 0, "negative strides are not supported, but got ", strides);
    int64_t span = 0;
    const bool overflowed = __builtin_mul_overflow(strides[dim], element_size, &span) ||
        __builtin_mul_overflow(span, sizes[dim] - 1, &span) || __builtin_add_overflow(nbytes, span, &nbytes);
    TORCH_CHECK(empty || !overflowed, "Storage size calculation overflowed with sizes ", sizes);
  }
  return empty ? 0 : nbytes;
}

int64_t maybe_wrap_dim(int64_t dim, int64_t ndim) {
  const int64_t count = std::max<int64_t>(ndim, 1);
  TORCH_CHECK_INDEX(
      dim >= -count && dim < count, "Dimension out of range (expected to be in range of [", -count, ", ",
      count - 1, "], but got ", dim, ")");
  return dim < 0 ? dim + count : dim;
}

DimVector infer_size(IntArrayRef a, IntArrayRef b) {
  DimVector result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const int64_t size_a = back <= a.size() ? a[a.size() - back] : 1;
    const int64_t size_b = back <= b.size() ? b[b.size() - back] : 1;
    TORCH_CHECK(
        size_a == size_b || size_a == 1 || size_b == 1, "shapes ", a, " and ", b,
        " cannot be broadcast together");
    result[result.size() - back] = size_a == 1 ? size_b : size_a;
  }
  return result;
}

} // namespace c10
