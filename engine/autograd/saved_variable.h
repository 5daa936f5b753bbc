#pragma once

#include <autograd/function.h>

namespace torch::autograd {

// A forward tensor that a backward formula needs. It shares the tensor's memory rather than copying it,
// so it relies on the version counter to notice writes.
class SavedVariable {
 public:
  SavedVariable() = default;
  explicit SavedVariable(const Variable& variable);

  Variable unpack(const Node& saved_for) const;
  void reset_data() { data_ = Variable(); }

 private:
  Variable data_;
  int64_t saved_version_ = 0;
};

} // namespace torch::autograd
