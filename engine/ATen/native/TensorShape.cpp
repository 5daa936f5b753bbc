// Views: each result is a new TensorImpl on the same Storage. No element is read or written.
#include <ATen/ExpandUtils.h>
#include <ATen/NativeFunctions.h>

namespace at::native {

using detail::alias_with_sizes_and_strides;

// Fills in the one size that may be -1.
static DimVector infer_view_size(IntArrayRef shape, int64_t numel) {
  DimVector sizes = shape.vec();
  const auto unknown = std::find(sizes.begin(), sizes.end(), -1);
  if (unknown != sizes.end()) {
    *unknown = 1;
    TORCH_CHECK(
        std::count(sizes.begin(), sizes.end(), -1) == 0, "only one dimension can be inferred in ", shape);
    const int64_t known = safe_compute_numel(sizes);
    TORCH_CHECK(known > 0, "the -1 in shape ", shape, " is ambiguous, because another size is 0");
    *unknown = numel / known;
  }
  TORCH_CHECK(safe_compute_numel(sizes) == numel, "shape ", shape, " is invalid for input of size ", numel);
  return sizes;
}

// Walks both shapes from the inside out. A new dimension has to lie within one evenly spaced run of memory.
static std::optional<DimVector> compute_view_strides(const Tensor& self, IntArrayRef sizes) {
  if (self.is_contiguous()) {
    return contiguous_strides(sizes);
  }
  DimVector strides(sizes.size());
  int64_t old_dim = self.dim();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    while (run_length % sizes[dim] != 0) {
      --old_dim;
      if (run_length == 1) {
        run_stride = self.stride(old_dim);
      } else if (self.size(old_dim) != 1 && self.stride(old_dim) != run_stride * run_length) {
        return std::nullopt;
      }
      run_length *= self.size(old_dim);
    }
    strides[dim] = run_stride;
    run_stride *= sizes[dim];
    run_length /= sizes[dim];
  }
  return strides;
}

Tensor alias(const Tensor& self) {
  return alias_with_sizes_and_strides(self, self.sizes(), self.strides(), self.storage_offset());
}

// The same as alias down here. They differ in their Autograd kernels: detach's records nothing.
Tensor detach(const Tensor& self) {
  return alias_with_sizes_and_strides(self, self.sizes(), self.strides(), self.storage_offset());
}

Tensor view(const Tensor& self, IntArrayRef size) {
  const DimVector sizes = infer_view_size(size, self.numel());
  const std::optional<DimVector> strides = compute_view_strides(self, sizes);
  TORCH_CHECK(
      strides, "cannot view a tensor of shape ", self.sizes(), " and strides ", self.strides(), " as ", size,
      " without copying; use reshape");
  return alias_with_sizes_and_strides(self, sizes, *strides, self.storage_offset());
}

Tensor reshape(const Tensor& self, IntArrayRef shape) {
  const DimVector sizes = infer_view_size(shape, self.numel());
  const Tensor viewable = compute_view_strides(self, sizes) ? self : self.clone();
  return viewable.view(sizes);
}

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  dim0 = maybe_wrap_dim(dim0, self.dim());
  dim1 = maybe_wrap_dim(dim1, self.dim());
  DimVector sizes = self.sizes().vec();
  DimVector strides = self.strides().vec();
  if (dim0 != dim1) {
    std::swap(sizes[dim0], sizes[dim1]);
    std::swap(strides[dim0], strides[dim1]);
  }
  return alias_with_sizes_and_strides(self, sizes, strides, self.storage_offset());
}

Tensor expand(const Tensor& self, IntArrayRef size) {
  DimVector sizes = size.vec();
  // A size of -1 leaves that dimension as it is.
  for (size_t back = 1; back <= std::min(sizes.size(), self.sizes().size()); ++back) {
    int64_t& wanted = sizes[sizes.size() - back];
    wanted = wanted == -1 ? self.size(self.dim() - back) : wanted;
  }
  return alias_with_sizes_and_strides(self, sizes, broadcast_strides(self, sizes), self.storage_offset());
}

Tensor slice(const Tensor& self, int64_t dim, int64_t start, int64_t end, int64_t step) {
  TORCH_CHECK_VALUE(step > 0, "slice step must be positive, but got ", step);
  const int64_t size = self.size(dim);
  dim = maybe_wrap_dim(dim, self.dim());
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, start, size);
  DimVector sizes = self.sizes().vec();
  DimVector strides = self.strides().vec();
  sizes[dim] = end == start ? 0 : (end - start - 1) / step + 1;
  strides[dim] *= sizes[dim] > 1 ? step : 1;
  return alias_with_sizes_and_strides(self, sizes, strides, self.storage_offset() + start * self.stride(dim));
}

Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  const int64_t size = self.size(dim);
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(
      index >= -size && index < size, "index ", index, " is out of bounds for dimension ", dim, " with size ",
      size);
  DimVector sizes = self.sizes().vec();
  DimVector strides = self.strides().vec();
  sizes.erase(sizes.begin() + dim);
  strides.erase(strides.begin() + dim);
  const int64_t skipped = (index < 0 ? index + size : index) * self.stride(dim);
  return alias_with_sizes_and_strides(self, sizes, strides, self.storage_offset() + skipped);
}

} // namespace at::native
