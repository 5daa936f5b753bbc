#include <autograd/functions/basic_ops.h>

namespace torch::autograd {

variable_list AccumulateGrad::apply(const Variable& grad) {
  Variable& total = variable.mutable_grad();
  if (total.defined()) {
    total.add_(grad);
  } else {
    // Other leaves may receive this very tensor.
    total = grad.clone();
  }
  return {};
}

variable_list NotImplemented::apply(const Variable&) {
  throw c10::NotImplementedError("derivative for " + forward + " is not implemented");
}

} // namespace torch::autograd
