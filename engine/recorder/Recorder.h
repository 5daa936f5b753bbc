#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/macros/Macros.h>

// Writes what the engine does to a file. reftensor/_recorder.py describes the events.
namespace c10::recorder {

void start(const std::string& path, int64_t event_limit);
void stop();

// The hooks read these before they can pause, so they must call nothing instrumented: not even std::atomic.
inline bool running = false;
inline thread_local bool paused = false;

C10_UNRECORDED inline bool is_running() {
  return __atomic_load_n(&running, __ATOMIC_ACQUIRE);
}

C10_UNRECORDED inline bool active() {
  return is_running() && !paused;
}

// Reads the list that list_functions.py wrote for this binary. Calls of other functions are ignored.
void choose_functions(const std::string& module, uintptr_t base);
// Writes the exit of each of this thread's frames that an exception has unwound unnoticed.
void note_unwinding();

// Appends one event. `fields` is the rest of its JSON object, such as `"bytes":12`.
void write_event(const char* event, const std::string& fields);
std::string json_string(const std::string& text);

void note_stub(const char* name, DeviceType device_type);
void note_copy(const at::TensorBase& destination, const at::TensorBase& source);

// Hides this thread's calls for one scope.
class Pause {
 public:
  C10_UNRECORDED Pause() { paused = true; }
  Pause(const Pause&) = delete;
  C10_UNRECORDED ~Pause() { paused = previous_; }

 private:
  bool previous_ = paused;
};

// Spans a piece of the engine's own work. `opwalk run --handles` reports the outermost one by its result,
// and leaves out the handles that come and go within it.
class EngineScope {
 public:
  using Observer = void (*)(const char* name, const at::TensorBase* result, bool in_place);
  static inline Observer observer = nullptr;
  static inline thread_local int depth = 0;

  explicit EngineScope(const char* name) : name_(name) { ++depth; }
  EngineScope(const EngineScope&) = delete;
  ~EngineScope() { --depth; }

  void finished(const at::TensorBase* result = nullptr, bool in_place = false) const {
    if (observer && depth == 1) {
      observer(name_, result, in_place);
    }
  }

 private:
  const char* name_;
};

// Spans one trip through the dispatcher.
class OperatorScope : EngineScope {
 public:
  template <typename... Args>
  OperatorScope(
      const std::string& name, DispatchKey key, DispatchKey registered, bool redispatched,
      const Args&... args)
      : EngineScope(name.c_str()) {
    if (active()) {
      note_dispatch(name, key, registered, redispatched, {as_tensor(args)...});
    }
  }

  template <typename Result>
  void returned(const Result& result, bool in_place) const {
    finished(as_tensor(result), in_place);
    if (active()) {
      note_result(as_tensor(result));
    }
  }

 private:
  using Tensors = std::initializer_list<const at::TensorBase*>;

  template <typename T>
  static const at::TensorBase* as_tensor([[maybe_unused]] const T& value) {
    if constexpr (std::is_base_of_v<at::TensorBase, T>) {
      return &value;
    } else {
      return nullptr;
    }
  }

  static void note_dispatch(
      const std::string& name, DispatchKey key, DispatchKey registered, bool redispatched, Tensors tensors);
  static void note_result(const at::TensorBase* result);
};

} // namespace c10::recorder
