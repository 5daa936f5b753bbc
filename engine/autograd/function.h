#pragma once

#include <ATen/core/TensorBody.h>

namespace torch::autograd {

// Variable was once a separate class. Now every Tensor can carry autograd state.
using Variable = at::Tensor;
using variable_list = std::vector<Variable>;

// Where the gradient of one forward input goes, and the shape and options that it must have.
struct Edge {
  // Null when that input needs no gradient.
  std::shared_ptr<Node> function;
  at::DimVector sizes;
  at::TensorOptions options;
};
using edge_list = std::vector<Edge>;

// One step of the backward graph: a tensor's grad_fn. It owns the steps that come after it.
class Node {
 public:
  virtual ~Node();

  // From the gradient of the forward result, the gradient for each edge.
  virtual variable_list apply(const Variable& grad) = 0;
  virtual std::string name() const = 0;
  // Frees the tensors that were saved for apply().
  virtual void release_variables() {}

  bool should_compute_output(size_t index) const { return next_edges[index].function != nullptr; }

  edge_list next_edges;
  // The Python object that stands for this node, while there is one.
  void* pyobj = nullptr;
};

} // namespace torch::autograd
