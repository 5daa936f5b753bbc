#pragma once

#include <autograd/function.h>
#include <c10/core/GradMode.h>

namespace torch::autograd {

// Hangs off a TensorImpl, so every handle to that TensorImpl sees the same gradient.
struct AutogradMeta : c10::AutogradMetaInterface {
  // Set on leaves only. Other tensors require grad because they have a grad_fn.
  bool requires_grad = false;
  Variable grad;
  std::shared_ptr<Node> grad_fn;
  // Weak, because the accumulator holds the tensor.
  std::weak_ptr<Node> grad_accumulator;
  // For a view: the tensor whose memory it reads, and the version at which grad_fn was last right.
  Variable base;
  int64_t grad_fn_version = 0;
  // Such a view has no history that leads to its base, so a write cannot be tracked through it.
  bool created_in_no_grad = false;
};

namespace impl {

// Null for a tensor that autograd has never touched.
inline AutogradMeta* get_autograd_meta(const at::TensorBase& self) {
  return static_cast<AutogradMeta*>(self.unsafeGetTensorImpl()->autograd_meta.get());
}

inline AutogradMeta& materialize_autograd_meta(const at::TensorBase& self) {
  if (!get_autograd_meta(self)) {
    self.unsafeGetTensorImpl()->autograd_meta = std::make_unique<AutogradMeta>();
  }
  return *get_autograd_meta(self);
}

// Where this tensor's gradient goes: its grad_fn or, for a leaf, the node that fills in grad().
Edge gradient_edge(const Variable& self);

} // namespace impl

// The rest is what generated Autograd and ADInplaceOrView kernels are made of.

bool compute_requires_grad(at::ArrayRef<Variable> inputs);
edge_list collect_next_edges(at::ArrayRef<Variable> inputs);
// Refuses writes that would destroy a value whose gradient was asked for.
void check_inplace(const Variable& self, bool requires_grad);
// Makes `grad_fn` the origin of a fresh result.
void set_history(const Variable& result, std::shared_ptr<Node> grad_fn);
// The same for a tensor that was written in place. Writing to a view changes its base's history.
void rebase_history(const Variable& self, std::shared_ptr<Node> grad_fn);
void increment_version(const Variable& self);
// A view always shares its base's version counter. A differentiable one also holds on to the base.
void as_view(const Variable& base, const Variable& view, bool is_differentiable);

} // namespace torch::autograd
