#pragma once

#include <python/python_variable.h>

namespace torch::utils {

bool is_numpy_array(py::handle object);

// For a NumPy array or scalar of real numbers, the narrowest dtype that holds them. Otherwise nothing.
std::optional<at::ScalarType> numpy_scalar_type(py::handle object);

// Both directions share memory, and keep the owner of that memory alive.
at::Tensor tensor_from_numpy(py::handle object);
py::object tensor_to_numpy(const at::Tensor& tensor);

// The array itself if tensor_from_numpy can take its layout, or else a copy that it can.
py::object shareable_array(py::handle array);

} // namespace torch::utils
