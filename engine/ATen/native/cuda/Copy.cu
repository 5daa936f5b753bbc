#include <ATen/Dispatch.h>
#include <ATen/Functions.h>
#include <ATen/native/Copy.h>
#include <ATen/native/Functors.h>

#include <ATen/native/cuda/Loops.cuh>

namespace at::native {
namespace {

bool is_plain_bytes(const TensorIterator& iter) {
  return iter.dtype(0) == iter.dtype(1) && iter.is_contiguous();
}

// Strides and casts need a kernel, and a kernel can reach only its own device.
void direct_copy_kernel_cuda(TensorIterator& iter) {
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(0), "copy_", [&] {
    using dest_t = scalar_t;
    AT_DISPATCH_ALL_TYPES_AND(
        kBool, iter.dtype(1), "copy_", [&] { gpu_kernel(iter, CastFunctor<dest_t, scalar_t>()); });
  });
}

void copy_device_to_device(TensorIterator& iter) {
  void* dst = iter.tensor(0).data_ptr();
  const void* src = iter.tensor(1).data_ptr();
  const int64_t nbytes = iter.tensor(0).nbytes();
  if (!is_plain_bytes(iter)) {
    direct_copy_kernel_cuda(iter);
  } else if (iter.device(0) != iter.device(1)) {
    C10_CUDA_CHECK(cudaMemcpyPeer(dst, iter.device(0).index(), src, iter.device(1).index(), nbytes));
  } else if (dst != src) {
    C10_CUDA_CHECK(cudaMemcpyAsync(dst, src, nbytes, cudaMemcpyDeviceToDevice, nullptr));
  }
}

// Only plain bytes can cross between devices. So cast and pack at the source, cross, and unpack.
void copy_through_temporaries(const Tensor& dst, const Tensor& src) {
  Tensor packed = at::empty(dst.sizes(), dst.options().device(src.device()));
  packed.copy_(src);
  Tensor arrived = dst.is_contiguous() ? dst : at::empty(dst.sizes(), dst.options());
  arrived.copy_(packed);
  if (!arrived.is_same(dst)) {
    dst.copy_(arrived);
  }
}

void copy_kernel_cuda(TensorIterator& iter, bool non_blocking) {
  const Tensor& dst = iter.tensor(0);
  const Tensor& src = iter.tensor(1);
  if (dst.device() != src.device() && !is_plain_bytes(iter)) {
    copy_through_temporaries(dst, src);
    return;
  }
  const c10::cuda::CUDAGuard guard(dst.is_cuda() ? dst.device() : src.device());
  if (dst.is_cuda() && src.is_cuda()) {
    copy_device_to_device(iter);
    return;
  }
  const cudaMemcpyKind kind = dst.is_cuda() ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  C10_CUDA_CHECK(cudaMemcpyAsync(dst.data_ptr(), src.data_ptr(), dst.nbytes(), kind, nullptr));
  if (!non_blocking) {
    C10_CUDA_CHECK(cudaStreamSynchronize(nullptr));
  }
}

} // namespace

REGISTER_DISPATCH(copy_stub, &copy_kernel_cuda);

} // namespace at::native
