#pragma once

// Conversions between Python objects and the values that operators take, for both kinds of binding.
// A `check` says whether an object is of the right kind; an `unpack` may still refuse its value.

#include <python/python_variable.h>

// reftensor.dtype and reftensor.device.
struct THPDtype {
  at::ScalarType scalar_type;
};
struct THPDevice {
  at::Device device;
};

namespace torch::utils {

void initValueTypes(py::module_& module);

bool check_int(py::handle object);
int64_t unpack_int(py::handle object);
// An int, or a tuple or list of them.
bool check_int_list(py::handle object);
at::DimVector unpack_int_list(py::handle object);
py::tuple wrap_int_list(at::IntArrayRef values);

bool check_scalar(py::handle object);
at::Scalar unpack_scalar(py::handle object);
py::object wrap_scalar(const at::Scalar& value);

bool check_dtype(py::handle object);
at::ScalarType unpack_dtype(py::handle object);
py::object wrap_dtype(at::ScalarType type);

// A device, a string, or an int, which means that CUDA device.
bool check_device(py::handle object);
at::Device unpack_device(py::handle object);
py::object wrap_device(at::Device device);

// A pybind11 caster for T, made of a `check` and an `unpack`.
template <typename T, auto check, auto unpack>
struct ValueCaster {
  template <typename>
  using cast_op_type = T;

  bool load(py::handle object, bool) {
    if (check(object)) {
      value.emplace(unpack(object));
    }
    return value.has_value();
  }
  operator T() { return *value; }

  std::optional<decltype(unpack(py::handle()))> value;
};

} // namespace torch::utils

namespace pybind11::detail {

template <>
struct type_caster<at::Tensor> {
  PYBIND11_TYPE_CASTER(at::Tensor, const_name("Tensor"));

  bool load(handle object, bool) {
    if (THPVariable_Check(object.ptr())) {
      value = THPVariable_Unpack(object.ptr());
    }
    return value.defined();
  }
  static handle cast(const at::Tensor& tensor, return_value_policy, handle) {
    return THPVariable_Wrap(tensor);
  }
};

template <>
struct type_caster<at::Scalar>
    : torch::utils::ValueCaster<at::Scalar, torch::utils::check_scalar, torch::utils::unpack_scalar> {
  static constexpr auto name = const_name("Number");
  static handle cast(const at::Scalar& scalar, return_value_policy, handle) {
    return torch::utils::wrap_scalar(scalar).release();
  }
};

template <>
struct type_caster<at::IntArrayRef>
    : torch::utils::ValueCaster<
          at::IntArrayRef, torch::utils::check_int_list, torch::utils::unpack_int_list> {
  static constexpr auto name = const_name("tuple[int, ...]");
};

template <>
struct type_caster<at::ScalarType>
    : torch::utils::ValueCaster<at::ScalarType, torch::utils::check_dtype, torch::utils::unpack_dtype> {
  static constexpr auto name = const_name("dtype");
};

template <>
struct type_caster<at::Device>
    : torch::utils::ValueCaster<at::Device, torch::utils::check_device, torch::utils::unpack_device> {
  static constexpr auto name = const_name("device");
};

} // namespace pybind11::detail
