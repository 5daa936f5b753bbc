#include <autograd/saved_variable.h>
#include <autograd/variable.h>

namespace torch::autograd {

// A new TensorImpl with no history, since holding the original could make a node own itself.
SavedVariable::SavedVariable(const Variable& variable)
    : data_(
          at::detail::alias_with_sizes_and_strides(
              variable, variable.sizes(), variable.strides(), variable.storage_offset())),
      saved_version_(variable._version()) {
  as_view(variable, data_, /*is_differentiable=*/false);
}

Variable SavedVariable::unpack(const Node& saved_for) const {
  TORCH_CHECK(
      data_.defined(), "Trying to backward through the graph a second time, but ", saved_for.name(),
      " has freed its saved tensors. Pass retain_graph=True to the first backward().");
  TORCH_CHECK(
      data_._version() == saved_version_, "a tensor that ", saved_for.name(),
      " needs has been modified by an inplace operation: it is at version ", data_._version(),
      "; expected version ", saved_version_);
  return data_;
}

} // namespace torch::autograd
