// Device memory is host memory that belongs to one emulated device. Copies and launches check the owner.
#include <cuda_runtime.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace cuda_emulation {
namespace {

struct Block {
  size_t nbytes;
  int device;
};

std::mutex blocks_mutex;

// Never destroyed: tensors in static variables are freed during exit.
std::map<uintptr_t, Block>& blocks() {
  static auto* by_address = new std::map<uintptr_t, Block>;
  return *by_address;
}

} // namespace

void* allocate(size_t nbytes) {
  void* pointer = std::malloc(nbytes + 1);
  if (pointer) {
    const std::lock_guard<std::mutex> lock(blocks_mutex);
    blocks()[reinterpret_cast<uintptr_t>(pointer)] = {nbytes, current_device};
  }
  return pointer;
}

void release(void* pointer) {
  const std::lock_guard<std::mutex> lock(blocks_mutex);
  blocks().erase(reinterpret_cast<uintptr_t>(pointer));
  std::free(pointer);
}

int owner_of(const void* pointer, size_t nbytes) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const std::lock_guard<std::mutex> lock(blocks_mutex);
  const auto after = blocks().upper_bound(address);
  if (after == blocks().begin()) {
    return kHost;
  }
  const auto& [start, block] = *std::prev(after);
  return address + nbytes <= start + block.nbytes ? block.device : kHost;
}

} // namespace cuda_emulation
