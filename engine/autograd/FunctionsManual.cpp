#include <ATen/native/ReduceOpsUtils.h>
#include <autograd/FunctionsManual.h>

namespace torch::autograd::generated::details {

Tensor sum_backward(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims) {
  const at::native::DimMask reduced = at::native::make_dim_mask(dims, static_cast<int64_t>(sizes.size()));
  const Tensor with_kept_dims = grad.reshape(at::native::reduced_shape(sizes, reduced, /*keepdim=*/true));
  return with_kept_dims.expand(sizes);
}

Tensor _to_copy_backward(const Tensor& grad, const at::TensorOptions& self_options) {
  return grad.to(self_options);
}

Tensor slice_backward(
    const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t start, int64_t end, int64_t step) {
  Tensor result = at::zeros(sizes, grad.options());
  const Tensor part = result.slice(dim, start, end, step);
  part.copy_(grad);
  return result;
}

Tensor select_backward(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t index) {
  Tensor result = at::zeros(sizes, grad.options());
  const Tensor part = result.select(dim, index);
  part.copy_(grad);
  return result;
}

} // namespace torch::autograd::generated::details
