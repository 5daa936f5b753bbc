#include <ATen/NativeFunctions.h>
#include <ATen/native/Copy.h>

namespace at::native {

DEFINE_DISPATCH(copy_stub);

static Tensor& copy_impl(Tensor& self, const Tensor& src, bool non_blocking) {
  TensorIterator iter = TensorIterator::unary_op(self, src);
  if (iter.numel() == 0) {
    return self;
  }
  recorder::note_copy(self, src);
  // Only CUDA code can reach CUDA memory, so it takes the copy if either end is there.
  const DeviceType device_type = src.is_cuda() ? kCUDA : iter.device_type(0);
  copy_stub(device_type, iter, non_blocking);
  return self;
}

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  if (self.is_same(src)) {
    return self;
  }
  return copy_impl(self, src, non_blocking);
}

} // namespace at::native
