// What the body reader needs from Python.
#pragma once

#include <pybind11/pybind11.h>

#include <utility>

#include "chars.h"

namespace opwalk {

namespace py = pybind11;

inline py::object checked(PyObject* result) {
  if (!result) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(result);
}

// Lets Ctrl-C and the time limit in.
inline void heed_signals() {
  if (PyErr_CheckSignals() < 0) {
    throw py::error_already_set();
  }
}

[[noreturn]] inline void too_deep() {
  PyErr_SetString(PyExc_RecursionError, "it nests too deeply");
  throw py::error_already_set();
}

// Counts one level of recursion for as long as it lives.
class Nesting {
 public:
  explicit Nesting(int& levels_left) : levels_left_(levels_left) {
    if (levels_left <= 0) {
      too_deep();
    }
    heed_signals();
    --levels_left;
  }
  Nesting(const Nesting&) = delete;
  ~Nesting() { ++levels_left_; }

 private:
  int& levels_left_;
};

} // namespace opwalk
