// The TensorBase type: its life cycle and its properties.
#include <autograd/function.h>
#include <python/Exceptions.h>
#include <python/python_values.h>
#include <recorder/Recorder.h>

using at::Tensor;
using namespace torch::utils;

PyTypeObject* THPVariableType = nullptr;
static PyTypeObject* THPVariableClass = nullptr;

PyObject* THPVariable_Wrap(const Tensor& tensor) {
  if (!tensor.defined()) {
    Py_RETURN_NONE;
  }
  at::TensorImpl* impl = tensor.unsafeGetTensorImpl();
  auto* existing = static_cast<PyObject*>(impl->pyobj);
  if (existing && Py_REFCNT(existing) > 0) {
    return Py_NewRef(existing);
  }
  PyObject* object = THPVariableClass->tp_alloc(THPVariableClass, 0);
  if (object) {
    new (&THPVariable_Unpack(object)) Tensor(tensor);
    impl->pyobj = object;
  }
  return object;
}

// Frees happen wherever Python drops a reference, so they are left out of recordings.
C10_UNRECORDED static void THPVariable_dealloc(PyObject* self) {
  const c10::recorder::Pause pause;
  Tensor& tensor = THPVariable_Unpack(self);
  if (tensor.unsafeGetTensorImpl()->pyobj == self) {
    tensor.unsafeGetTensorImpl()->pyobj = nullptr;
  }
  tensor.~Tensor();
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

static PyObject* THPVariable_pynew(PyTypeObject*, PyObject*, PyObject*) {
  PyErr_SetString(PyExc_TypeError, "make tensors with reftensor.tensor, empty, zeros or ones");
  return nullptr;
}

static PyObject* THPVariable_get_shape(PyObject* self, void*) {
  HANDLE_TH_ERRORS
  return wrap_int_list(THPVariable_Unpack(self).sizes()).release().ptr();
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_get_ndim(PyObject* self, void*) {
  return PyLong_FromLongLong(THPVariable_Unpack(self).dim());
}

static PyObject* THPVariable_dtype(PyObject* self, void*) {
  return wrap_dtype(THPVariable_Unpack(self).scalar_type()).release().ptr();
}

static PyObject* THPVariable_device(PyObject* self, void*) {
  HANDLE_TH_ERRORS
  return wrap_device(THPVariable_Unpack(self).device()).release().ptr();
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_is_cuda(PyObject* self, void*) {
  return PyBool_FromLong(THPVariable_Unpack(self).is_cuda());
}

static PyObject* THPVariable_get_version(PyObject* self, void*) {
  return PyLong_FromLongLong(THPVariable_Unpack(self)._version());
}

static PyObject* THPVariable_is_leaf(PyObject* self, void*) {
  HANDLE_TH_ERRORS
  const Tensor& tensor = THPVariable_Unpack(self);
  return PyBool_FromLong(tensor.is_leaf());
  END_HANDLE_TH_ERRORS
}

static PyObject* THPVariable_get_requires_grad(PyObject* self, void*) {
  const Tensor& tensor = THPVariable_Unpack(self);
  return PyBool_FromLong(tensor.requires_grad());
}

static int THPVariable_set_requires_grad(PyObject* self, PyObject* value, void*) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_TYPE(value && PyBool_Check(value), "requires_grad must be a bool");
  const Tensor& tensor = THPVariable_Unpack(self);
  tensor.requires_grad_(value == Py_True);
  return 0;
  END_HANDLE_TH_ERRORS_RET(-1)
}

static PyObject* THPVariable_get_grad(PyObject* self, void*) {
  HANDLE_TH_ERRORS
  const Tensor& tensor = THPVariable_Unpack(self);
  return THPVariable_Wrap(tensor.grad());
  END_HANDLE_TH_ERRORS
}

static int THPVariable_set_grad(PyObject* self, PyObject* value, void*) {
  HANDLE_TH_ERRORS
  const Tensor& tensor = THPVariable_Unpack(self);
  Tensor grad;
  if (value && value != Py_None) {
    TORCH_CHECK_TYPE(THPVariable_Check(value), "grad must be a Tensor or None");
    grad = THPVariable_Unpack(value);
    TORCH_CHECK(!grad.is_same(tensor), "a tensor cannot be its own grad");
    TORCH_CHECK(
        grad.sizes() == tensor.sizes() && grad.scalar_type() == tensor.scalar_type() &&
            grad.device() == tensor.device(),
        "grad must have the shape, dtype and device of its tensor");
  }
  tensor.mutable_grad() = grad;
  return 0;
  END_HANDLE_TH_ERRORS_RET(-1)
}

namespace {

// What Python sees of a backward node.
struct THPCppFunction {
  ~THPCppFunction() { node->pyobj = nullptr; }

  std::shared_ptr<torch::autograd::Node> node;
};

// One object for each node, so that `is`, `==` and sets compare nodes.
py::object wrap_node(const std::shared_ptr<torch::autograd::Node>& node) {
  if (!node) {
    return py::none();
  }
  if (node->pyobj) {
    return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(node->pyobj));
  }
  py::object object = py::cast(new THPCppFunction{node}, py::return_value_policy::take_ownership);
  node->pyobj = object.ptr();
  return object;
}

} // namespace

static PyObject* THPVariable_get_grad_fn(PyObject* self, void*) {
  HANDLE_TH_ERRORS
  const Tensor& tensor = THPVariable_Unpack(self);
  return wrap_node(tensor.grad_fn()).release().ptr();
  END_HANDLE_TH_ERRORS
}

static struct PyGetSetDef THPVariable_properties[] = {
    {"shape", (getter)THPVariable_get_shape, nullptr, nullptr, nullptr},
    {"ndim", (getter)THPVariable_get_ndim, nullptr, nullptr, nullptr},
    {"dtype", (getter)THPVariable_dtype, nullptr, nullptr, nullptr},
    {"device", (getter)THPVariable_device, nullptr, nullptr, nullptr},
    {"is_cuda", (getter)THPVariable_is_cuda, nullptr, nullptr, nullptr},
    {"_version", (getter)THPVariable_get_version, nullptr, nullptr, nullptr},
    {"is_leaf", (getter)THPVariable_is_leaf, nullptr, nullptr, nullptr},
    {"requires_grad", (getter)THPVariable_get_requires_grad, (setter)THPVariable_set_requires_grad, nullptr,
     nullptr},
    {"grad", (getter)THPVariable_get_grad, (setter)THPVariable_set_grad, nullptr, nullptr},
    {"grad_fn", (getter)THPVariable_get_grad_fn, nullptr, nullptr, nullptr},
    {nullptr, nullptr, nullptr, nullptr, nullptr}};

void THPVariable_initModule(py::module_& module) {
  PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void*>(THPVariable_pynew)},
      {Py_tp_dealloc, reinterpret_cast<void*>(THPVariable_dealloc)},
      {Py_tp_methods, torch::autograd::variable_methods},
      {Py_tp_getset, THPVariable_properties},
      {0, nullptr}};
  PyType_Spec spec = {"reftensor._C.TensorBase", sizeof(THPVariable), 0, Py_TPFLAGS_BASETYPE, slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (!type) {
    throw py::error_already_set();
  }
  module.attr("TensorBase") = py::handle(type);
  THPVariableClass = THPVariableType = reinterpret_cast<PyTypeObject*>(type);

  module.def("_set_tensor_class", [](py::type subclass) {
    auto* candidate = reinterpret_cast<PyTypeObject*>(subclass.ptr());
    TORCH_CHECK_TYPE(PyType_IsSubtype(candidate, THPVariableType), "expected a subclass of TensorBase");
    THPVariableClass = reinterpret_cast<PyTypeObject*>(subclass.release().ptr());
  });

  py::class_<THPCppFunction>(module, "Node", py::module_local())
      .def("name", [](const THPCppFunction& self) { return self.node->name(); })
      .def("__repr__", [](const THPCppFunction& self) { return "<" + self.node->name() + ">"; })
      .def("__reduce__", [](py::handle) { throw py::type_error("a backward node cannot be copied"); })
      .def_property_readonly("next_functions", [](const THPCppFunction& self) {
        py::list pairs;
        for (const torch::autograd::Edge& edge : self.node->next_edges) {
          pairs.append(py::make_tuple(wrap_node(edge.function), 0));
        }
        return py::tuple(pairs);
      });
}
