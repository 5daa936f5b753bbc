#pragma once

#include <ATen/core/TensorBody.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;

// A Python tensor is one more handle to the TensorImpl.
struct THPVariable {
  PyObject_HEAD
  at::Tensor cdata;
};

// reftensor._C.TensorBase. Its instances are made as reftensor.Tensor, the Python subclass.
extern PyTypeObject* THPVariableType;

inline bool THPVariable_Check(PyObject* object) {
  return PyObject_TypeCheck(object, THPVariableType);
}

inline at::Tensor& THPVariable_Unpack(PyObject* object) {
  return reinterpret_cast<THPVariable*>(object)->cdata;
}

// A new reference to the tensor's Python object, which is made if there is none. Undefined gives None.
PyObject* THPVariable_Wrap(const at::Tensor& tensor);

void THPVariable_initModule(py::module_& module);

inline PyCFunction castPyCFunctionWithKeywords(PyCFunctionWithKeywords function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

namespace torch::autograd {

// Hand-written bindings.
extern PyMethodDef variable_methods[];
extern PyMethodDef torch_functions_manual[];

// Generated bindings.
void initGeneratedBindings(py::handle tensor_base, py::handle variable_functions);

} // namespace torch::autograd
