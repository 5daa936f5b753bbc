#pragma once

// Declared without CUDA's headers, so that any code can ask.
namespace c10::cuda {

int device_count();
int current_device();
// Whether kernels run on the host emulation rather than on a GPU.
bool is_emulated();

} // namespace c10::cuda
