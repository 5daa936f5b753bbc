#pragma once

#include <autograd/function.h>

namespace torch::autograd {

// The end of the graph: adds the gradient into a leaf's grad().
struct AccumulateGrad : Node {
  explicit AccumulateGrad(Variable leaf) : variable(std::move(leaf)) {}
  variable_list apply(const Variable& grad) override;
  std::string name() const override { return "AccumulateGrad"; }

  Variable variable;
};

// Stands in for an operator with no entry in derivatives.yaml. The forward call works; backward fails.
struct NotImplemented : Node {
  explicit NotImplemented(std::string forward_name) : forward(std::move(forward_name)) {}
  variable_list apply(const Variable& grad) override;
  std::string name() const override { return "NotImplemented"; }

  std::string forward;
};

} // namespace torch::autograd
