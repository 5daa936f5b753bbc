// The few CUDA runtime calls that the engine makes. Everything happens at once, so streams are idle.
#include <cuda_runtime.h>

#include <cstring>

using namespace cuda_emulation;

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDeviceCount;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDeviceCount) {
    return fail(cudaErrorInvalidDevice);
  }
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t nbytes) {
  *pointer = allocate(nbytes);
  return *pointer ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* pointer) {
  release(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t nbytes, cudaMemcpyKind kind, cudaStream_t) {
  const bool from_host = owner_of(src, nbytes) == kHost;
  const bool to_host = owner_of(dst, nbytes) == kHost;
  if (from_host != (kind == cudaMemcpyHostToDevice) || to_host != (kind == cudaMemcpyDeviceToHost)) {
    return fail(cudaErrorInvalidValue);
  }
  std::memcpy(dst, src, nbytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyPeer(void* dst, int dst_device, const void* src, int src_device, size_t nbytes) {
  if (owner_of(dst, nbytes) != dst_device || owner_of(src, nbytes) != src_device) {
    return fail(cudaErrorInvalidValue);
  }
  std::memcpy(dst, src, nbytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return cudaSuccess;
}

cudaError_t cudaGetLastError() {
  return std::exchange(last_error, cudaSuccess);
}

const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* messages[] = {
      "no error",
      "invalid argument",
      "out of memory",
      "invalid launch configuration",
      "no device has that index",
      "a kernel was given memory that is not on its device"};
  return messages[error];
}
