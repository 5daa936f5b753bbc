#pragma once

#include <pybind11/stl.h>
#include <python/python_values.h>

namespace torch::autograd {

// Adds one overload of `name` to a module, or with py::is_method to a class. Earlier overloads win.
template <typename Function, typename... Extra>
void def(py::handle owner, const char* name, Function function, const Extra&... extra) {
  const py::object earlier = py::getattr(owner, name, py::none());
  owner.attr(name) =
      py::cpp_function(function, py::name(name), py::scope(owner), py::sibling(earlier), extra...);
}

// For `x.view(2, 3)` as well as `x.view((2, 3))`.
inline at::DimVector unpack_sizes(const py::args& args) {
  return utils::unpack_int_list(
      args.size() == 1 ? py::handle(PyTuple_GET_ITEM(args.ptr(), 0)) : py::handle(args));
}

} // namespace torch::autograd
