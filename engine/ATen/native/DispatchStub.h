#pragma once

#include <c10/macros/Macros.h>
#include <recorder/Recorder.h>

// A second, smaller dispatch, after the dispatcher's: one function pointer for each device type. It lets
// code in native/ be shared by all devices, while native/cpu/ and native/cuda/ supply the loops.
//
//   header           DECLARE_DISPATCH(copy_fn, copy_stub);
//   native/          DEFINE_DISPATCH(copy_stub);   ...   copy_stub(device_type, iter, non_blocking);
//   cpu/ and cuda/   REGISTER_DISPATCH(copy_stub, &kernel);
namespace at::native {

template <typename FnPtr>
class DispatchStub {
 public:
  // constexpr, so that a stub is ready before any other file's registration runs.
  explicit constexpr DispatchStub(const char* name) : name_(name) {}

  template <typename... Args>
  void operator()(DeviceType device_type, Args&&... args) const {
    const FnPtr kernel = kernels_[static_cast<int>(device_type)];
    TORCH_CHECK_NOT_IMPLEMENTED(kernel, name_, " has no kernel for ", Device(device_type));
    recorder::note_stub(name_, device_type);
    kernel(std::forward<Args>(args)...);
  }

  bool set_kernel(DeviceType device_type, FnPtr kernel) {
    kernels_[static_cast<int>(device_type)] = kernel;
    return true;
  }

 private:
  const char* name_;
  FnPtr kernels_[2] = {};
};

} // namespace at::native

#define DECLARE_DISPATCH(fn, name)                       \
  using name##_DECLARE_DISPATCH_type = DispatchStub<fn>; \
  extern name##_DECLARE_DISPATCH_type name

#define DEFINE_DISPATCH(name) name##_DECLARE_DISPATCH_type name(#name)

// The device comes from how the file is compiled: the build defines REFTENSOR_CUDA_FILE for .cu files.
#ifdef REFTENSOR_CUDA_FILE
#define REGISTER_DISPATCH(name, fn) static const bool name##_registered = name.set_kernel(kCUDA, fn)
#else
#define REGISTER_DISPATCH(name, fn) static const bool name##_registered = name.set_kernel(kCPU, fn)
#endif
