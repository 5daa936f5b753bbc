#pragma once

#include <ATen/core/TensorBody.h>

// A structured operator is written in two halves. The meta function checks the arguments and states the
// output's shape; the impl function fills the output in. Generated wrappers combine them into the
// functional, in-place and out= forms, which differ only in where the output comes from.
#define TORCH_META_FUNC(name) void structured_##name::meta
#define TORCH_META_FUNC2(name, overload) void structured_##name##_##overload::meta
#define TORCH_IMPL_FUNC(name) void structured_##name::impl

namespace at::impl {

class MetaBase {
 public:
  // The in-place and out= wrappers call this before the meta function.
  void provide_output(const Tensor& output, bool resizable) {
    output_ = output;
    resizable_ = resizable;
  }

  const Tensor& maybe_get_output() const { return output_; }

  // Allocates the output, or checks that the one provided will do.
  void set_output(IntArrayRef sizes, const TensorOptions& options);

 private:
  Tensor output_;
  bool resizable_ = false;
};

} // namespace at::impl

namespace at {

inline void check_same_device(Device a, Device b) {
  TORCH_CHECK(a == b, "Expected all tensors to be on the same device, but found ", a, " and ", b);
}

} // namespace at
