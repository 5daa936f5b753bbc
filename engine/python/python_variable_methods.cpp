// The Tensor methods that are bound by hand, because Python's signature is not the schema's.
#include <python/Exceptions.h>
#include <python/python_arg_parser.h>
#include <python/python_values.h>
#include <python/tensor_numpy.h>

namespace torch::autograd {

using at::Device;
using at::ScalarType;
using at::Tensor;

// The `self.to(...)` in each of these is a generated method. It goes to the dispatcher as aten::to.
static Tensor dispatch_to(const Tensor& self, Device device, bool non_blocking, bool copy) {
  return self.to(self.options().device(device), non_blocking, copy);
}

static Tensor dispatch_to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy) {
  return self.to(dtype, non_blocking, copy);
}

static Tensor dispatch_to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy) {
  return self.to(device, dtype, non_blocking, copy);
}

struct Conversion {
  std::optional<Device> device;
  std::optional<ScalarType> dtype;
  bool non_blocking;
  bool copy;
};

// The numbers are positions in whichever of THPVariable_to's signatures matched.
static Conversion parse_to_conversion(PythonArgs& r) {
  if (r.idx == 0) {
    return {r.deviceOptional(0), r.scalartypeOptional(1), r.toBool(2), r.toBool(3)};
  } else if (r.idx == 1) {
    return {std::nullopt, r.scalartypeOptional(0), r.toBool(1), r.toBool(2)};
  } else {
    const Tensor like = r.tensor(0);
    return {like.device(), like.scalar_type(), r.toBool(1), r.toBool(2)};
  }
}

static PyObject* THPVariable_to(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({
      "to(Device device=None, ScalarType dtype=None, bool non_blocking=False, bool copy=False)",
      "to(ScalarType dtype, bool non_blocking=False, bool copy=False)",
      "to(Tensor tensor, bool non_blocking=False, bool copy=False)",
  });
  PythonArgs r = parser.parse(args, kwargs);
  const Tensor& self_ = THPVariable_Unpack(self);
  const Conversion to = parse_to_conversion(r);
  const Device device = to.device.value_or(self_.device());
  if (to.dtype && to.device) {
    return THPVariable_Wrap(dispatch_to(self_, device, *to.dtype, to.non_blocking, to.copy));
  }
  if (to.dtype) {
    const ScalarType dtype = *to.dtype;
    return THPVariable_Wrap(dispatch_to(self_, dtype, to.non_blocking, to.copy));
  }
  return THPVariable_Wrap(dispatch_to(self_, device, to.non_blocking, to.copy));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_cpu(PyObject* self, PyObject*) {
  HANDLE_TH_ERRORS
  return THPVariable_Wrap(dispatch_to(THPVariable_Unpack(self), Device(at::kCPU), false, false));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_cuda(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"cuda(Device device=None, bool non_blocking=False)"});
  PythonArgs r = parser.parse(args, kwargs);
  const Device device = r.deviceOptional(0).value_or(Device(at::kCUDA));
  TORCH_CHECK(device.is_cuda(), "Invalid device, must be cuda device");
  return THPVariable_Wrap(dispatch_to(THPVariable_Unpack(self), device, r.toBool(1), false));
  END_HANDLE_TH_ERRORS
}

static Tensor dispatch_copy_(const Tensor& self, const Tensor& other, bool non_blocking) {
  return self.copy_(other, non_blocking);
}

static PyObject* THPVariable_copy_(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"copy_(Tensor other, bool non_blocking=False)"});
  PythonArgs r = parser.parse(args, kwargs);
  return THPVariable_Wrap(dispatch_copy_(THPVariable_Unpack(self), r.tensor(0), r.toBool(1)));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_backward(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"backward(Tensor gradient=None, bool retain_graph=False)"});
  PythonArgs r = parser.parse(args, kwargs);
  const Tensor& self_ = THPVariable_Unpack(self);
  self_.backward(r.tensor(0), r.toBool(1));
  Py_RETURN_NONE;
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_requires_grad_(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"requires_grad_(bool requires_grad=True)"});
  PythonArgs r = parser.parse(args, kwargs);
  const Tensor& self_ = THPVariable_Unpack(self);
  return THPVariable_Wrap(self_.requires_grad_(r.toBool(0)));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_numpy(PyObject* self, PyObject*) {
  HANDLE_TH_ERRORS
  return torch::utils::tensor_to_numpy(THPVariable_Unpack(self)).release().ptr();
  END_HANDLE_TH_ERRORS
}

// For size(dim=None) and stride(dim=None): the value for one dimension, or a tuple of all of them.
static PyObject* one_or_all(at::IntArrayRef values, const PythonArgs& r) {
  if (r.isNone(0)) {
    return utils::wrap_int_list(values).release().ptr();
  }
  TORCH_CHECK_INDEX(!values.empty(), "a dimension was specified, but the tensor has no dimensions");
  return PyLong_FromLongLong(values[at::maybe_wrap_dim(r.toInt64(0), values.size())]);
}

static PyObject* THPVariable_size(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"size(int64_t dim=None)"});
  return one_or_all(THPVariable_Unpack(self).sizes(), parser.parse(args, kwargs));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_stride(PyObject* self, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static PythonArgParser parser({"stride(int64_t dim=None)"});
  return one_or_all(THPVariable_Unpack(self).strides(), parser.parse(args, kwargs));
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_dim(PyObject* self, PyObject*) {
  return PyLong_FromLongLong(THPVariable_Unpack(self).dim());
}

static PyObject* THPVariable_numel(PyObject* self, PyObject*) {
  return PyLong_FromLongLong(THPVariable_Unpack(self).numel());
}

static PyObject* THPVariable_storage_offset(PyObject* self, PyObject*) {
  return PyLong_FromLongLong(THPVariable_Unpack(self).storage_offset());
}

static PyObject* THPVariable_is_contiguous(PyObject* self, PyObject*) {
  return PyBool_FromLong(THPVariable_Unpack(self).is_contiguous());
}

static PyObject* THPVariable_data_ptr(PyObject* self, PyObject*) {
  return PyLong_FromVoidPtr(THPVariable_Unpack(self).data_ptr());
}

static PyObject* THPVariable__use_count(PyObject* self, PyObject*) {
  return PyLong_FromSize_t(THPVariable_Unpack(self).use_count());
}

PyMethodDef variable_methods[] = {
    {"to", castPyCFunctionWithKeywords(THPVariable_to), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"cpu", THPVariable_cpu, METH_NOARGS, nullptr},
    {"cuda", castPyCFunctionWithKeywords(THPVariable_cuda), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"copy_", castPyCFunctionWithKeywords(THPVariable_copy_), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"backward", castPyCFunctionWithKeywords(THPVariable_backward), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"requires_grad_", castPyCFunctionWithKeywords(THPVariable_requires_grad_), METH_VARARGS | METH_KEYWORDS,
     nullptr},
    {"numpy", THPVariable_numpy, METH_NOARGS, nullptr},
    {"size", castPyCFunctionWithKeywords(THPVariable_size), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"stride", castPyCFunctionWithKeywords(THPVariable_stride), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"dim", THPVariable_dim, METH_NOARGS, nullptr},
    {"numel", THPVariable_numel, METH_NOARGS, nullptr},
    {"storage_offset", THPVariable_storage_offset, METH_NOARGS, nullptr},
    {"is_contiguous", THPVariable_is_contiguous, METH_NOARGS, nullptr},
    {"data_ptr", THPVariable_data_ptr, METH_NOARGS, nullptr},
    {"_use_count", THPVariable__use_count, METH_NOARGS, nullptr},
    {nullptr, nullptr, 0, nullptr}};

} // namespace torch::autograd
