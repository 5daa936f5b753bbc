#pragma once

#include <python/python_arg_parser.h>

namespace torch::utils {

// reftensor.tensor(data, ...). The signature that `r` was parsed with is in THPVariable_tensor.
at::Tensor tensor_ctor(PythonArgs& r);

} // namespace torch::utils
