#include <c10/cuda/CUDAFunctions.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <recorder/Recorder.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <mutex>

namespace c10::recorder {
namespace {

constexpr int kFormat = 1;

std::mutex file_mutex;
int file = -1;
int64_t events_written = 0;
int64_t max_events = 0;

void set_running(bool value) {
  __atomic_store_n(&running, value, __ATOMIC_RELEASE);
}

const char* json_bool(bool value) {
  return value ? "true" : "false";
}

std::string describe(std::initializer_list<const at::TensorBase*> tensors) {
  std::string list;
  for (const at::TensorBase* tensor : tensors) {
    if (tensor && tensor->defined()) {
      list += str(
          list.empty() ? "" : ",", R"({"shape":)", tensor->sizes(), R"(,"dtype":")",
          scalarTypeInfo(tensor->scalar_type()).python_name, R"(","device":")", tensor->device(), R"("})");
    }
  }
  return R"("tensors":[)" + list + "]";
}

bool append(const char* event, const std::string& fields) {
  static int threads_seen = 0;
  static thread_local const int thread = threads_seen++;
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  const std::string line = std::string(R"({"event":")") + event + R"(","thread":)" + std::to_string(thread) +
      R"(,"time":)" + std::to_string(now.count()) + "," + fields + "}\n";
  return write(file, line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

} // namespace

void start(const std::string& path, int64_t event_limit) {
  const Pause pause;
  Dl_info module{};
  dladdr(reinterpret_cast<void*>(&start), &module);
  {
    const std::lock_guard<std::mutex> lock(file_mutex);
    TORCH_CHECK(file < 0, "a recording is already running");
    choose_functions(module.dli_fname, reinterpret_cast<uintptr_t>(module.dli_fbase));
    file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    TORCH_CHECK(file >= 0, "cannot record to ", path, ": ", std::strerror(errno));
    events_written = 0;
    max_events = event_limit;
  }
  // A forked child's frames would interleave with its parent's.
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { set_running(false); });
  set_running(true);
  write_event(
      "start",
      str(R"("format":)", kFormat, R"(,"module":)", json_string(module.dli_fname), R"(,"base":)",
          reinterpret_cast<uintptr_t>(module.dli_fbase), R"(,"emulated":)", json_bool(cuda::is_emulated())));
}

void stop() {
  note_unwinding();
  const std::lock_guard<std::mutex> lock(file_mutex);
  set_running(false);
  if (file >= 0) {
    close(std::exchange(file, -1));
  }
}

void write_event(const char* event, const std::string& fields) {
  const Pause pause;
  const std::lock_guard<std::mutex> lock(file_mutex);
  if (!is_running()) {
    return;
  }
  if (events_written++ < max_events) {
    // A full disk ends the recording, not the program.
    set_running(append(event, fields));
  } else {
    append("truncated", str(R"("limit":)", max_events));
    set_running(false);
  }
}

std::string json_string(const std::string& text) {
  std::string quoted = "\"";
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == '"' || byte == '\\') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", byte);
      quoted += escape;
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + '"';
}

void note_stub(const char* name, DeviceType device_type) {
  if (active()) {
    write_event(
        "stub", str(R"("name":")", name, R"(","key":")", toString(computeDispatchKey(device_type)), '"'));
  }
}

void note_copy(const at::TensorBase& destination, const at::TensorBase& source) {
  if (active()) {
    write_event(
        "copy",
        str(R"("bytes":)", destination.nbytes(), R"(,"source":")", source.device(), R"(","destination":")",
            destination.device(), '"'));
  }
}

void OperatorScope::note_dispatch(
    const std::string& name, DispatchKey key, DispatchKey registered, bool redispatched, Tensors tensors) {
  write_event(
      "dispatch",
      str(R"("operator":")", name, R"(","key":")", toString(key), R"(","registered":")", toString(registered),
          R"(","redispatch":)", json_bool(redispatched), ",", describe(tensors)));
}

void OperatorScope::note_result(const at::TensorBase* result) {
  write_event("result", describe({result}));
}

} // namespace c10::recorder
