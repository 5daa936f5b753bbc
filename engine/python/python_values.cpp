#include <python/python_values.h>

namespace torch::utils {
namespace {

// One object for each dtype, so that `is` compares them.
PyObject* dtype_objects[std::size(at::kScalarTypes)];

bool is_numpy(py::handle object, const char* type_name) {
  return py::isinstance(object, py::module_::import("numpy").attr(type_name));
}

bool check_bool(py::handle object) {
  return PyBool_Check(object.ptr()) || (!PyLong_Check(object.ptr()) && is_numpy(object, "bool_"));
}

} // namespace

// The types are module-local, because real PyTorch may be in the same process.
void initValueTypes(py::module_& module) {
  py::class_<THPDtype>(module, "dtype", py::module_local())
      .def_property_readonly(
          "is_floating_point", [](THPDtype self) { return at::isFloatingType(self.scalar_type); })
      .def("__reduce__", [](THPDtype self) { return at::scalarTypeInfo(self.scalar_type).python_name; })
      .def("__repr__", [](THPDtype self) {
        return std::string("reftensor.") + at::scalarTypeInfo(self.scalar_type).python_name;
      });
  for (const at::ScalarTypeInfo& info : at::kScalarTypes) {
    py::object dtype = py::cast(THPDtype{info.type});
    module.attr(info.python_name) = dtype;
    dtype_objects[static_cast<int>(info.type)] = dtype.release().ptr();
  }

  py::class_<THPDevice>(module, "device", py::module_local())
      .def(py::init([](at::Device device) { return THPDevice{device}; }))
      .def(py::init([](const std::string& type, int64_t index) {
        return THPDevice{at::Device(type + ":" + std::to_string(index))};
      }))
      .def_property_readonly("type", [](THPDevice self) { return at::Device(self.device.type()).str(); })
      .def_property_readonly(
          "index",
          [](THPDevice self) { return self.device.has_index() ? py::cast(self.device.index()) : py::none(); })
      .def(
          "__eq__", [](THPDevice self, THPDevice other) { return self.device == other.device; },
          py::is_operator())
      .def("__hash__", [](THPDevice self) { return self.device.is_cuda() + self.device.index(); })
      .def(
          "__reduce__",
          [](py::handle self) { return py::make_tuple(py::type::of(self), py::make_tuple(py::str(self))); })
      .def("__str__", [](THPDevice self) { return self.device.str(); })
      .def("__repr__", [](THPDevice self) { return "device('" + self.device.str() + "')"; });
}

bool check_int(py::handle object) {
  return PyLong_Check(object.ptr()) ? !PyBool_Check(object.ptr()) : is_numpy(object, "integer");
}

int64_t unpack_int(py::handle object) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (PyErr_Occurred()) {
    throw py::error_already_set();
  }
  TORCH_CHECK(!overflow, "an integer argument overflows int64");
  return value;
}

bool check_int_list(py::handle object) {
  if (PyTuple_Check(object.ptr()) || PyList_Check(object.ptr())) {
    return std::all_of(object.begin(), object.end(), check_int);
  }
  return check_int(object);
}

at::DimVector unpack_int_list(py::handle object) {
  TORCH_CHECK_TYPE(check_int_list(object), "expected integers, but got ", std::string(py::repr(object)));
  if (check_int(object)) {
    return {unpack_int(object)};
  }
  at::DimVector values;
  for (py::handle item : object) {
    values.push_back(unpack_int(item));
  }
  return values;
}

py::tuple wrap_int_list(at::IntArrayRef values) {
  py::tuple result(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    result[index] = values[index];
  }
  return result;
}

bool check_scalar(py::handle object) {
  return PyFloat_Check(object.ptr()) || check_int(object) || check_bool(object) ||
      is_numpy(object, "floating");
}

at::Scalar unpack_scalar(py::handle object) {
  if (!PyFloat_Check(object.ptr())) {
    if (check_bool(object)) {
      return object.cast<bool>();
    }
    if (check_int(object)) {
      return unpack_int(object);
    }
  }
  return object.cast<double>();
}

py::object wrap_scalar(const at::Scalar& value) {
  if (value.type() == at::kBool) {
    return py::bool_(value.to<bool>());
  }
  return value.isFloatingPoint() ? py::cast(value.to<double>()) : py::cast(value.to<int64_t>());
}

bool check_dtype(py::handle object) {
  return py::isinstance<THPDtype>(object);
}

at::ScalarType unpack_dtype(py::handle object) {
  return object.cast<THPDtype>().scalar_type;
}

py::object wrap_dtype(at::ScalarType type) {
  return py::reinterpret_borrow<py::object>(dtype_objects[static_cast<int>(type)]);
}

bool check_device(py::handle object) {
  return py::isinstance<THPDevice>(object) || py::isinstance<py::str>(object) || check_int(object);
}

at::Device unpack_device(py::handle object) {
  if (py::isinstance<py::str>(object)) {
    return at::Device(object.cast<std::string>());
  }
  if (check_int(object)) {
    const int64_t index = unpack_int(object);
    TORCH_CHECK(index >= 0, "Device index must not be negative, but got ", index);
    return at::Device(at::kCUDA, index);
  }
  return object.cast<THPDevice>().device;
}

py::object wrap_device(at::Device device) {
  return py::cast(THPDevice{device});
}

} // namespace torch::utils
