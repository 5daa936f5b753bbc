// ${generated_comment}

#include <ATen/Functions.h>
#include <python/python_bind.h>

namespace torch::autograd {

${bindings}

void initGeneratedBindings(py::handle tensor_base, py::handle variable_functions) {
  ${definitions}
}

} // namespace torch::autograd
