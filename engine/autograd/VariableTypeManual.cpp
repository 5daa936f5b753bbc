// The Autograd and ADInplaceOrView kernels that are written by hand. The generated ones look much the same.
#include <autograd/functions/tensor.h>
#include <autograd/variable.h>
#include <torch/library.h>

namespace torch::autograd::VariableType {
namespace {

using at::Tensor;

Tensor& copy_(c10::DispatchKeySet ks, Tensor& self, const Tensor& src, bool non_blocking) {
  const bool requires_grad = compute_requires_grad({self, src});
  check_inplace(self, requires_grad);
  std::shared_ptr<Node> grad_fn;
  if (requires_grad) {
    grad_fn = std::make_shared<CopyBackwards>();
    grad_fn->next_edges = collect_next_edges({self, src});
  }
  {
    const at::AutoDispatchBelowAutograd guard;
    at::_ops::copy_::redispatch(ks & c10::after_autograd_keyset, self, src, non_blocking);
  }
  rebase_history(self, grad_fn);
  return self;
}

// Recording nothing is the whole of detaching.
Tensor detach(c10::DispatchKeySet ks, const Tensor& self) {
  const at::AutoDispatchBelowAutograd guard;
  return at::_ops::detach::redispatch(ks & c10::after_autograd_keyset, self);
}

TORCH_LIBRARY_IMPL(aten, Autograd, m) {
  m.impl("copy_", TORCH_FN(VariableType::copy_));
  m.impl("detach", TORCH_FN(VariableType::detach));
}

} // namespace
} // namespace torch::autograd::VariableType

namespace torch::ADInplaceOrView {
namespace {

using at::Tensor;

Tensor& copy_(c10::DispatchKeySet ks, Tensor& self, const Tensor& src, bool non_blocking) {
  const at::AutoDispatchBelowADInplaceOrView guard;
  at::_ops::copy_::redispatch(ks & c10::after_ADInplaceOrView_keyset, self, src, non_blocking);
  torch::autograd::increment_version(self);
  return self;
}

Tensor detach(c10::DispatchKeySet ks, const Tensor& self) {
  const at::AutoDispatchBelowADInplaceOrView guard;
  Tensor result = at::_ops::detach::redispatch(ks & c10::after_ADInplaceOrView_keyset, self);
  torch::autograd::as_view(self, result, /*is_differentiable=*/false);
  return result;
}

TORCH_LIBRARY_IMPL(aten, ADInplaceOrView, m) {
  m.impl("copy_", TORCH_FN(ADInplaceOrView::copy_));
  m.impl("detach", TORCH_FN(ADInplaceOrView::detach));
}

} // namespace
} // namespace torch::ADInplaceOrView
