#include <ATen/Functions.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorMeta.h>

namespace at::impl {

void MetaBase::set_output(IntArrayRef sizes, const TensorOptions& options) {
  if (!output_.defined()) {
    output_ = at::empty(sizes, options);
    return;
  }
  check_same_device(output_.device(), options.device());
  TORCH_CHECK(
      canCast(options.dtype(), output_.scalar_type()), "result type ", options.dtype(),
      " can't be cast to the desired output type ", output_.scalar_type());
  if (resizable_ && output_.numel() == 0 && output_.sizes() != sizes) {
    const Tensor resized = at::empty(sizes, output_.options());
    output_.unsafeGetTensorImpl()->shallow_copy_from(*resized.unsafeGetTensorImpl());
  }
  TORCH_CHECK(
      output_.sizes() == sizes, "output with shape ", output_.sizes(), " doesn't match the result's shape ",
      sizes);
  assert_no_internal_overlap(output_);
}

} // namespace at::impl
