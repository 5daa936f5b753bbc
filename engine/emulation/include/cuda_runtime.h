#pragma once

// Stands in for CUDA's header of this name, so that the .cu files compile as plain C++ and run on the
// host. Threads run one after another, so kernels cannot use shared memory or __syncthreads.

#include <recorder/Recorder.h>

#define __global__
#define __host__
#define __device__

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInvalidDevice,
  cudaErrorIllegalAddress,
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };

using cudaStream_t = struct CUstream_st*;

extern "C" {
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaMalloc(void** pointer, size_t nbytes);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemcpyAsync(
    void* dst, const void* src, size_t nbytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaMemcpyPeer(void* dst, int dst_device, const void* src, int src_device, size_t nbytes);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t error);
}

struct dim3 {
  unsigned x = 0;
};

inline thread_local dim3 gridDim, blockDim, blockIdx, threadIdx;

namespace cuda_emulation {

constexpr int kDeviceCount = 2;
constexpr unsigned kMaxThreadsPerBlock = 1024;
constexpr int kHost = -1;

inline thread_local int current_device = 0;
inline thread_local cudaError_t last_error = cudaSuccess;

inline cudaError_t fail(cudaError_t error) {
  return last_error = error;
}

void* allocate(size_t nbytes);
void release(void* pointer);
// The device whose memory holds all of these bytes, or kHost.
int owner_of(const void* pointer, size_t nbytes);

// A kernel's argument is a pointer, a struct with a pointer called `data`, or a plain value.
template <typename Arg, typename = void>
constexpr bool has_data = false;
template <typename Arg>
constexpr bool has_data<Arg, std::void_t<decltype(Arg::data)>> = true;

template <typename Arg>
bool reachable([[maybe_unused]] const Arg& arg) {
  if constexpr (std::is_pointer_v<Arg>) {
    return owner_of(arg, 0) == current_device;
  } else if constexpr (has_data<Arg>) {
    return reachable(arg.data);
  } else {
    return true;
  }
}

// The build rewrites `kernel<<<grid, block>>>(args)` to `launch(lambda that calls kernel, grid,
// block)(args)`.
template <typename Kernel>
auto launch(Kernel kernel, unsigned grid, unsigned block) {
  return [=](auto... args) {
    if (grid == 0 || block == 0 || block > kMaxThreadsPerBlock) {
      fail(cudaErrorInvalidConfiguration);
      return;
    }
    // As on a GPU, a kernel reaches neither host memory nor another device's.
    if (!(reachable(args) && ...)) {
      fail(cudaErrorIllegalAddress);
      return;
    }
    if (c10::recorder::active()) {
      c10::recorder::write_event(
          "launch",
          c10::str(
              R"("grid":)", grid, R"(,"block":)", block, R"(,"device":"cuda:)", current_device,
              R"(","emulated":true)"));
    }
    gridDim.x = grid;
    blockDim.x = block;
    const auto run_thread = [&](unsigned thread) {
      blockIdx.x = thread / block;
      threadIdx.x = thread % block;
      kernel(args...);
    };
    run_thread(0);
    const c10::recorder::Pause one_thread_is_enough;
    for (unsigned thread = 1; thread < grid * block; ++thread) {
      run_thread(thread);
    }
  };
}

} // namespace cuda_emulation
