#include <autograd/functions/basic_ops.h>
#include <autograd/functions/tensor.h>
#include <autograd/variable.h>
#include <recorder/Recorder.h>

namespace torch::autograd {

Edge impl::gradient_edge(const Variable& self) {
  std::shared_ptr<Node> function = self.grad_fn();
  AutogradMeta* meta = get_autograd_meta(self);
  if (meta && meta->requires_grad) {
    function = meta->grad_accumulator.lock();
    if (!function) {
      function = std::make_shared<AccumulateGrad>(self);
      meta->grad_accumulator = function;
    }
  }
  return {std::move(function), self.sizes().vec(), self.options()};
}

bool compute_requires_grad(at::ArrayRef<Variable> inputs) {
  for (const Variable& input : inputs) {
    if (c10::GradMode::is_enabled() && input.requires_grad()) {
      return true;
    }
  }
  return false;
}

edge_list collect_next_edges(at::ArrayRef<Variable> inputs) {
  edge_list edges;
  for (const Variable& input : inputs) {
    edges.push_back(impl::gradient_edge(input));
  }
  return edges;
}

void check_inplace(const Variable& self, bool requires_grad) {
  const AutogradMeta* meta = impl::get_autograd_meta(self);
  if (!requires_grad || !meta) {
    return;
  }
  TORCH_CHECK(
      !meta->created_in_no_grad,
      "A view was created in no_grad mode and is being modified in place with grad mode enabled. Take the "
      "view and write to it both inside no_grad, or both outside.");
  TORCH_CHECK(
      !meta->requires_grad, "a leaf Variable that requires grad is being used in an in-place operation.");
  const AutogradMeta* base_meta = meta->base.defined() ? impl::get_autograd_meta(meta->base) : nullptr;
  TORCH_CHECK(
      !base_meta || !base_meta->requires_grad,
      "a view of a leaf Variable that requires grad is being used in an in-place operation.");
}

void set_history(const Variable& result, std::shared_ptr<Node> grad_fn) {
  if (grad_fn && at::isFloatingType(result.scalar_type())) {
    AutogradMeta& meta = impl::materialize_autograd_meta(result);
    meta.grad_fn = std::move(grad_fn);
    meta.grad_fn_version = result._version();
  }
}

void rebase_history(const Variable& self, std::shared_ptr<Node> grad_fn) {
  const AutogradMeta* meta = impl::get_autograd_meta(self);
  if (grad_fn && meta && meta->base.defined()) {
    set_history(meta->base, std::make_shared<CopySlices>(meta->base, self, std::move(grad_fn)));
  } else {
    set_history(self, std::move(grad_fn));
  }
}

void increment_version(const Variable& self) {
  self.unsafeGetTensorImpl()->version_counter.bump();
}

void as_view(const Variable& base, const Variable& view, bool is_differentiable) {
  view.unsafeGetTensorImpl()->version_counter = base.unsafeGetTensorImpl()->version_counter;
  if (is_differentiable) {
    // A view of a view belongs to the first base, unless the view between was made a leaf.
    const AutogradMeta* between = impl::get_autograd_meta(base);
    const bool skip = between && between->base.defined() && !between->requires_grad;
    AutogradMeta& meta = impl::materialize_autograd_meta(view);
    meta.base = skip ? between->base : base;
    meta.grad_fn_version = view._version();
    meta.created_in_no_grad = !c10::GradMode::is_enabled() || (skip && between->created_in_no_grad);
  }
}

} // namespace torch::autograd

namespace at {

using torch::autograd::AutogradMeta;
using torch::autograd::impl::get_autograd_meta;
using torch::autograd::impl::materialize_autograd_meta;

bool TensorBase::requires_grad() const {
  const AutogradMeta* meta = get_autograd_meta(*this);
  return meta &&
      (meta->requires_grad || meta->grad_fn || (meta->base.defined() && meta->base.requires_grad()));
}

bool TensorBase::is_leaf() const {
  return grad_fn() == nullptr;
}

std::shared_ptr<torch::autograd::Node> TensorBase::grad_fn() const {
  AutogradMeta* meta = get_autograd_meta(*this);
  if (!meta || meta->requires_grad) {
    return nullptr;
  }
  // After a write to the shared memory, a view's history is simply "this part of the base".
  const bool outdated = meta->grad_fn_version != _version() || !(meta->grad_fn || meta->created_in_no_grad);
  if (outdated && meta->base.defined() && meta->base.requires_grad()) {
    TORCH_CHECK(
        !meta->created_in_no_grad,
        "A view was created in no_grad mode and its memory has since been modified in place, so its gradient "
        "is unknown. Take the view outside no_grad, or detach() it.");
    const recorder::EngineScope scope("grad_fn");
    meta->grad_fn = std::make_shared<torch::autograd::AsStridedBackward0>(meta->base, *this);
    meta->grad_fn_version = _version();
  }
  return meta->grad_fn;
}

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  if (!requires_grad && !this->requires_grad()) {
    return *this;
  }
  const bool leaf = is_leaf();
  TORCH_CHECK(
      leaf || requires_grad, "you can only change requires_grad flags of leaf variables; use detach()");
  TORCH_CHECK(isFloatingType(scalar_type()), "only Tensors of floating point dtype can require gradients");
  if (leaf) {
    materialize_autograd_meta(*this).requires_grad = requires_grad;
  }
  return *this;
}

const Tensor& Tensor::grad() const {
  return mutable_grad();
}

Tensor& Tensor::mutable_grad() const {
  return materialize_autograd_meta(*this).grad;
}

} // namespace at
