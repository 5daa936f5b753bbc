#include <ATen/ExpandUtils.h>

namespace at {

DimVector broadcast_strides(const TensorBase& tensor, IntArrayRef sizes) {
  const int64_t added = static_cast<int64_t>(sizes.size()) - tensor.dim();
  TORCH_CHECK(
      added >= 0, "shape ", tensor.sizes(), " cannot be broadcast to ", sizes,
      ", which has fewer dimensions");
  DimVector strides(sizes.size(), 0);
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) == sizes[added + dim]) {
      strides[added + dim] = tensor.stride(dim);
    } else {
      TORCH_CHECK(tensor.size(dim) == 1, "shape ", tensor.sizes(), " cannot be broadcast to ", sizes);
    }
  }
  return strides;
}

Tensor sum_to(const Tensor& tensor, IntArrayRef sizes) {
  if (tensor.sizes() == sizes) {
    return tensor;
  }
  const int64_t added = tensor.dim() - static_cast<int64_t>(sizes.size());
  DimVector dims;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (dim < added || sizes[dim - added] != tensor.size(dim)) {
      dims.push_back(dim);
    }
  }
  const Tensor total = tensor.sum(dims);
  return total.view(sizes);
}

} // namespace at
