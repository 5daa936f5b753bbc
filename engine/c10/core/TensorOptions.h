#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <optional>

namespace c10 {

// The engine has only strided, unpinned tensors. Schemas still spell out all four of PyTorch's options:
// dtype, layout, device and pin_memory.
enum class Layout : int8_t { Strided };

// What a new tensor should be. The C++ API takes this; generated code scatters it into schema arguments.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(Device(type)) {}

  TensorOptions dtype(std::optional<ScalarType> dtype) const { return with(&TensorOptions::dtype_, dtype); }
  TensorOptions device(std::optional<Device> device) const { return with(&TensorOptions::device_, device); }
  TensorOptions requires_grad(bool value) const { return with(&TensorOptions::requires_grad_, value); }

  std::optional<ScalarType> dtype_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  ScalarType dtype() const { return dtype_.value_or(kFloat); }
  Device device() const { return device_.value_or(Device(kCPU)); }
  bool requires_grad() const { return requires_grad_; }

 private:
  template <typename T>
  TensorOptions with(T TensorOptions::* field, T value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  bool requires_grad_ = false;
};

inline TensorOptions dtype(ScalarType dtype) {
  return TensorOptions(dtype);
}

inline TensorOptions device(Device device) {
  return TensorOptions(device);
}

inline TensorOptions requires_grad(bool value = true) {
  return TensorOptions().requires_grad(value);
}

} // namespace c10
