#include <ATen/cuda/EmptyTensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <recorder/Recorder.h>

#include <cstdlib>

namespace at::detail {
namespace {

Device existing_device(Device device) {
  const char* wanted = std::getenv("REFTENSOR_CUDA");
  TORCH_CHECK(
      !(c10::cuda::is_emulated() && wanted && std::string(wanted) == "real"),
      "REFTENSOR_CUDA=real, but no GPU is in use: there is none, or reftensor was built without nvcc");
  const int index = device.has_index() ? device.index() : c10::cuda::current_device();
  const int count = c10::cuda::device_count();
  TORCH_CHECK(index < count, "there is no device cuda:", index, ": the last is cuda:", count - 1);
  return Device(kCUDA, index);
}

DataPtr allocate_cuda(int64_t nbytes, Device device) {
  const c10::cuda::CUDAGuard guard(device);
  void* data = nullptr;
  if (cudaMalloc(&data, nbytes) != cudaSuccess) {
    // This also clears the error, which the next launch would otherwise report as its own.
    const char* reason = cudaGetErrorString(cudaGetLastError());
    TORCH_CHECK(false, "CUDA error: ", reason, ": tried to allocate ", nbytes, " bytes on ", device);
  }
  return DataPtr(data, [](void* memory) {
    // The last handle can be dropped anywhere, so this is no part of any operator's route.
    const recorder::Pause pause;
    cudaFree(memory);
  });
}

} // namespace

TensorBase empty_cuda(IntArrayRef size, const TensorOptions& options) {
  return empty_strided_cuda(size, contiguous_strides(size), options);
}

TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride, const TensorOptions& options) {
  const Device device = existing_device(options.device());
  const int64_t nbytes = compute_storage_nbytes(size, stride, elementSize(options.dtype()));
  Storage storage(allocate_cuda(nbytes, device), nbytes, device);
  return TensorBase(make_intrusive<TensorImpl>(std::move(storage), options.dtype(), size, stride, 0));
}

} // namespace at::detail
