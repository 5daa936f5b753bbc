#include <ATen/Dispatch.h>
#include <ATen/Functions.h>
#include <python/python_values.h>
#include <python/tensor_new.h>
#include <python/tensor_numpy.h>

namespace torch::utils {
namespace {

using at::Device;
using at::ScalarType;
using at::Tensor;

bool is_sequence(py::handle data) {
  return PyList_Check(data.ptr()) || PyTuple_Check(data.ptr()) || PyRange_Check(data.ptr()) ||
      (is_numpy_array(data) && data.attr("ndim").cast<int>() > 0);
}

// Follows first elements down. recursive_collect then checks that the rest agree.
at::DimVector compute_sizes(py::object data) {
  at::DimVector sizes;
  while (is_sequence(data)) {
    TORCH_CHECK_VALUE(sizes.size() < at::kMaxDims, "data is nested more than ", at::kMaxDims, " deep");
    sizes.push_back(static_cast<int64_t>(py::len(data)));
    data = sizes.back() ? py::object(data[py::int_(0)]) : py::none();
  }
  return sizes;
}

struct Elements {
  std::vector<at::Scalar> values;
  // The promotion of every dtype met so far.
  std::optional<ScalarType> inferred;
};

void infer(Elements& elements, ScalarType type) {
  elements.inferred = at::promoteTypes(elements.inferred.value_or(type), type);
}

void recursive_collect(py::handle data, at::IntArrayRef sizes, size_t dim, Elements& elements) {
  const std::optional<ScalarType> numpy_type = numpy_scalar_type(data);
  if (numpy_type) {
    infer(elements, *numpy_type);
  }
  if (dim < sizes.size()) {
    TORCH_CHECK_VALUE(
        is_sequence(data) && static_cast<int64_t>(py::len(data)) == sizes[dim],
        "expected sequence of length ", sizes[dim], " at dim ", dim);
    for (py::handle item : data) {
      recursive_collect(item, sizes, dim + 1, elements);
    }
  } else if (THPVariable_Check(data.ptr())) {
    const Tensor& element = THPVariable_Unpack(data.ptr());
    elements.values.push_back(element.item());
    infer(elements, element.scalar_type());
  } else {
    TORCH_CHECK_VALUE(!is_sequence(data), "expected a number at dim ", dim, ", but got a sequence");
    TORCH_CHECK_TYPE(
        check_scalar(data), "a tensor cannot hold a value of type ", Py_TYPE(data.ptr())->tp_name);
    const at::Scalar value = unpack_scalar(data);
    elements.values.push_back(value);
    // Python floats give float32, as they do in PyTorch.
    infer(elements, value.isFloatingPoint() ? at::kFloat : value.type());
  }
}

Tensor internal_new_from_data(
    py::handle data, std::optional<ScalarType> dtype, std::optional<Device> device) {
  if (THPVariable_Check(data.ptr()) || is_numpy_array(data)) {
    const Tensor given =
        is_numpy_array(data) ? tensor_from_numpy(shareable_array(data)) : THPVariable_Unpack(data.ptr());
    const Tensor source = given.detach();
    return source.to(
        device.value_or(source.device()), dtype.value_or(source.scalar_type()), /*non_blocking=*/false,
        /*copy=*/true);
  }
  const at::DimVector sizes = compute_sizes(py::reinterpret_borrow<py::object>(data));
  Elements elements;
  elements.values.reserve(at::safe_compute_numel(sizes));
  recursive_collect(data, sizes, 0, elements);
  const std::vector<at::Scalar>& values = elements.values;
  const ScalarType scalar_type = dtype.value_or(elements.inferred.value_or(at::kFloat));

  // Python objects can be read only by the CPU. So the tensor is built there, whatever device was asked
  // for, and moved afterwards.
  const Tensor tensor = at::empty(sizes, at::TensorOptions(scalar_type).device(at::kCPU));
  TORCH_CHECK_VALUE(
      tensor.numel() == static_cast<int64_t>(values.size()), "data changed size while being read");
  AT_DISPATCH_ALL_TYPES_AND(at::kBool, scalar_type, "tensor", [&] {
    scalar_t* element = tensor.data_ptr<scalar_t>();
    for (const at::Scalar& value : values) {
      *element++ = value.to<scalar_t>();
    }
  });
  return tensor.to(device.value_or(Device(at::kCPU)), scalar_type);
}

} // namespace

Tensor tensor_ctor(PythonArgs& r) {
  const Tensor tensor = internal_new_from_data(r.pyobject(0), r.scalartypeOptional(1), r.deviceOptional(2));
  tensor.requires_grad_(r.toBool(3));
  return tensor;
}

} // namespace torch::utils
