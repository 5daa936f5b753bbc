#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <autograd/functions/tensor.h>
#include <autograd/variable.h>

namespace torch::autograd {

variable_list CopyBackwards::apply(const Variable& grad) {
  return {at::zeros(grad.sizes(), grad.options()), grad};
}

ViewGeometry::ViewGeometry(const Variable& base, const at::TensorBase& view)
    : base_sizes_(base.sizes().vec()),
      base_strides_(base.strides().vec()),
      sizes_(view.sizes().vec()),
      strides_(view.strides().vec()),
      offset_(view.storage_offset() - base.storage_offset()) {
  for (size_t dim = 0; dim < sizes_.size(); ++dim) {
    sizes_[dim] = strides_[dim] == 0 ? std::min<int64_t>(sizes_[dim], 1) : sizes_[dim];
  }
}

Variable ViewGeometry::zeros_like_base(const at::TensorOptions& options) const {
  Variable result = at::empty_strided(base_sizes_, base_strides_, options);
  result.fill_(0);
  return result;
}

Variable ViewGeometry::view_of(const Variable& like_base) const {
  return at::detail::alias_with_sizes_and_strides(like_base, sizes_, strides_, offset_);
}

AsStridedBackward0::AsStridedBackward0(const Variable& base, const at::TensorBase& view)
    : geometry(base, view) {
  next_edges = collect_next_edges({base});
}

variable_list AsStridedBackward0::apply(const Variable& grad) {
  const Variable result = geometry.zeros_like_base(grad.options());
  const Variable part = geometry.view_of(result);
  part.copy_(at::sum_to(grad, part.sizes()));
  return {result};
}

CopySlices::CopySlices(const Variable& base, const Variable& view, std::shared_ptr<Node> write)
    : geometry(base, view), fn(std::move(write)) {
  // The first edge of an in-place operator is for `self`. It now leads to the whole base.
  next_edges = fn->next_edges;
  next_edges[0] = impl::gradient_edge(base);
  // `fn` needs to know only which gradients are wanted. Owning the graph twice would defeat ~Node.
  for (Edge& edge : fn->next_edges) {
    edge.function = std::shared_ptr<Node>(std::shared_ptr<Node>(), edge.function.get());
  }
}

variable_list CopySlices::apply(const Variable& grad) {
  const Variable result = geometry.zeros_like_base(grad.options());
  result.copy_(grad);
  const Variable part = geometry.view_of(result);
  variable_list grads = fn->apply(part.clone());
  if (should_compute_output(0)) {
    part.copy_(grads[0]);
    grads[0] = result;
  }
  return grads;
}

} // namespace torch::autograd
