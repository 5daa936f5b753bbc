#include <c10/core/Allocator.h>
#include <c10/util/Exception.h>
#include <sys/mman.h>

#include <cstdlib>

namespace c10 {

DataPtr allocate_cpu(size_t nbytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = size_t{2} << 20;
  const bool large = nbytes >= 2 * kHugePage;
  void* data = nullptr;
  const int failure = posix_memalign(&data, large ? kHugePage : kCacheLine, nbytes ? nbytes : 1);
  TORCH_CHECK(!failure, "not enough memory: tried to allocate ", nbytes, " bytes on the CPU");
#ifdef MADV_HUGEPAGE
  // Page faults otherwise cost a large fresh tensor more than the arithmetic that fills it.
  if (large) {
    madvise(data, nbytes, MADV_HUGEPAGE);
  }
#endif
  return DataPtr(data, [](void* memory) { std::free(memory); });
}

} // namespace c10
