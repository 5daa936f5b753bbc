// The functions that have no operator behind them, and so are bound by hand.
#include <python/Exceptions.h>
#include <python/tensor_new.h>
#include <python/tensor_numpy.h>

namespace torch::autograd {

static PyObject* THPVariable_tensor(PyObject*, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({
      "tensor(PyObject* data, *, ScalarType dtype=None, Device device=None, bool requires_grad=False)",
  });
  PythonArgs r = parser.parse(args, kwargs);
  return THPVariable_Wrap(torch::utils::tensor_ctor(r));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_from_numpy(PyObject*, PyObject* array) {
  HANDLE_TH_ERRORS
  return THPVariable_Wrap(torch::utils::tensor_from_numpy(array));
  END_HANDLE_TH_ERRORS
}

PyMethodDef torch_functions_manual[] = {
    {"tensor", castPyCFunctionWithKeywords(THPVariable_tensor), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"from_numpy", THPVariable_from_numpy, METH_O, nullptr},
    {nullptr, nullptr, 0, nullptr}};

} // namespace torch::autograd
