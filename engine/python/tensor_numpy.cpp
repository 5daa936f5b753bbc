#include <c10/core/GradMode.h>
#include <pybind11/numpy.h>
#include <python/tensor_numpy.h>

namespace torch::utils {
namespace {

at::ScalarType numpy_dtype_to_aten(const py::dtype& dtype) {
  for (const at::ScalarTypeInfo& info : at::kScalarTypes) {
    if (dtype.equal(py::dtype(info.python_name))) {
      return info.type;
    }
  }
  throw c10::TypeError(
      "can't convert np.ndarray of type " + std::string(py::str(dtype)) +
      ". The supported types are float64, float32, int64 and bool.");
}

} // namespace

bool is_numpy_array(py::handle object) {
  return py::isinstance<py::array>(object);
}

std::optional<at::ScalarType> numpy_scalar_type(py::handle object) {
  if (PyFloat_CheckExact(object.ptr()) || PyLong_Check(object.ptr()) ||
      !(is_numpy_array(object) || py::isinstance(object, py::module_::import("numpy").attr("generic")))) {
    return std::nullopt;
  }
  const py::dtype dtype = object.attr("dtype");
  switch (dtype.kind()) {
    case 'b':
      return at::kBool;
    case 'i':
    case 'u':
      return at::kLong;
    case 'f':
      TORCH_CHECK_TYPE(dtype.itemsize() <= 8, "no dtype can hold a NumPy ", std::string(py::str(dtype)));
      return dtype.itemsize() == 8 ? at::kDouble : at::kFloat;
    default:
      return std::nullopt;
  }
}

at::Tensor tensor_from_numpy(py::handle object) {
  TORCH_CHECK_TYPE(is_numpy_array(object), "expected np.ndarray, but got ", Py_TYPE(object.ptr())->tp_name);
  auto array = py::reinterpret_borrow<py::array>(object);
  const at::ScalarType dtype = numpy_dtype_to_aten(array.dtype());
  const int64_t element_size = at::elementSize(dtype);
  TORCH_CHECK_VALUE(
      array.writeable(), "a tensor cannot share a read-only array; copy it with reftensor.tensor");
  bool aligned = reinterpret_cast<uintptr_t>(array.data()) % element_size == 0;
  const at::DimVector sizes(array.shape(), array.shape() + array.ndim());
  at::DimVector strides;
  for (py::ssize_t dim = 0; dim < array.ndim(); ++dim) {
    // NumPy puts any stride at all on a dimension that is never stepped along.
    const int64_t stride = array.shape(dim) > 1 && array.size() > 0 ? array.strides(dim) : element_size;
    aligned &= stride >= 0 && stride % element_size == 0;
    strides.push_back(stride / element_size);
  }
  TORCH_CHECK_VALUE(
      aligned, "a tensor cannot share an array that is reversed or unaligned; copy it with reftensor.tensor");

  const int64_t nbytes = at::compute_storage_nbytes(sizes, strides, element_size);
  // The engine never lets go of the GIL, so this deleter runs with it held.
  c10::DataPtr data(array.mutable_data(), [owner = object.inc_ref()](void*) { owner.dec_ref(); });
  c10::Storage storage(std::move(data), nbytes, at::kCPU);
  return at::TensorBase(c10::make_intrusive<at::TensorImpl>(std::move(storage), dtype, sizes, strides, 0));
}

py::object tensor_to_numpy(const at::Tensor& tensor) {
  TORCH_CHECK_TYPE(
      !tensor.is_cuda(), "can't convert ", tensor.device(),
      " device type tensor to numpy. Use Tensor.cpu() first.");
  TORCH_CHECK(
      !(c10::GradMode::is_enabled() && tensor.requires_grad()),
      "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead.");
  at::DimVector byte_strides = tensor.strides().vec();
  for (int64_t& stride : byte_strides) {
    stride *= tensor.element_size();
  }
  const py::capsule owner(
      new c10::Storage(tensor.storage()), [](void* held) { delete static_cast<c10::Storage*>(held); });
  const py::dtype dtype(at::scalarTypeInfo(tensor.scalar_type()).python_name);
  return py::array(dtype, tensor.sizes().vec(), byte_strides, tensor.data_ptr(), owner);
}

py::object shareable_array(py::handle array) {
  const py::object native_order = array.attr("dtype").attr("newbyteorder")("=");
  return py::module_::import("numpy").attr("require")(array, native_order, "CAW");
}

} // namespace torch::utils
