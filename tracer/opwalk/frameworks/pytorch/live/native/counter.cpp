// Callbacks for the end of each operator. PyTorch's profiler tells nothing until it is stopped, so these
// count what it holds. They are loaded with ctypes and never enter Python, whose lock may be held elsewhere.
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <set>
#include <string>

namespace {

using Count = std::atomic<uint64_t>;
std::atomic<Count*> profiled{nullptr}, anywhere{nullptr};
const char* (*name_of)(const void* call);
std::mutex raised_lock;
auto& raised = *new std::set<std::string>; // threads may outlive static destructors

} // namespace

extern "C" {

// A null count is not kept.
void opwalk_count_into(Count* on_profiled_threads, Count* on_any_thread, decltype(name_of) name) {
  name_of = name;
  profiled = on_profiled_threads;
  anywhere = on_any_thread;
}

void opwalk_on_profiled_thread(const void* call, void*) {
  if (Count* count = profiled) {
    ++*count;
    if (std::uncaught_exceptions()) {
      const std::lock_guard<std::mutex> guard(raised_lock);
      raised.emplace(name_of(call));
    }
  }
}

void opwalk_on_any_thread(const void*, void*) {
  if (Count* count = anywhere) {
    ++*count;
  }
}

int opwalk_has_raised(const char* name) {
  const std::lock_guard<std::mutex> guard(raised_lock);
  return static_cast<int>(raised.count(name));
}

} // extern "C"
