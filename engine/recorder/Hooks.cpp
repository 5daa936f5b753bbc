// The compiler calls the two hooks at the end of this file around the body of every instrumented function.
// This file is not instrumented, but the library code that it shares with other files may be.
#include <recorder/Recorder.h>
#include <unwind.h>

#include <fstream>
#include <limits>
#include <unordered_set>

namespace c10::recorder {
namespace {

#ifdef __clang__
// GCC also calls the exit hook while an exception unwinds a frame. Clang does not.
constexpr bool kExitsAreMissed = true;
#else
constexpr bool kExitsAreMissed = false;
#endif

struct Frame {
  void* function;
  // Where the function returns to, and its caller's stack pointer there. No two live frames share these.
  uintptr_t call_site;
  uintptr_t stack;
};

// Neither is ever destroyed, since a global's destructor can still make calls.
const std::unordered_set<uintptr_t>* recorded_functions = nullptr;
thread_local std::vector<Frame>* open_frames = nullptr;

void write_call(const char* event, void* function) {
  write_event(event, R"("address":)" + std::to_string(reinterpret_cast<uintptr_t>(function)));
}

void close_frame() {
  write_call("exit", open_frames->back().function);
  open_frames->pop_back();
}

// Walks up the real stack until it meets the innermost open frame that is still on it, and closes the rest.
// If `entered` has a call site it is a new frame, and the walk finds its stack pointer.
void close_unwound_frames(Frame& entered) {
  const auto visit = [](_Unwind_Context* context, void* argument) {
    Frame& entered = *static_cast<Frame*>(argument);
    const uintptr_t call_site = _Unwind_GetIP(context);
    const uintptr_t stack = _Unwind_GetCFA(context);
    if (entered.call_site && !entered.stack) {
      entered.stack = call_site == entered.call_site ? stack : 0;
      return _URC_NO_REASON;
    }
    while (!open_frames->empty() && open_frames->back().stack <= stack) {
      if (open_frames->back().stack == stack && open_frames->back().call_site == call_site) {
        return _URC_END_OF_STACK;
      }
      close_frame();
    }
    return open_frames->empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  if (!open_frames) {
    open_frames = new std::vector<Frame>;
  }
  _Unwind_Backtrace(visit, &entered);
}

void note_entry(void* function, void* call_site) {
  if (kExitsAreMissed) {
    Frame entered{function, reinterpret_cast<uintptr_t>(call_site), 0};
    close_unwound_frames(entered);
    open_frames->push_back(entered);
  }
  write_call("enter", function);
}

void note_exit(void* function) {
  if (!kExitsAreMissed) {
    return write_call("exit", function);
  }
  note_unwinding();
  if (!open_frames->empty() && open_frames->back().function == function) {
    close_frame();
  }
}

bool is_recorded(void* function) {
  return recorded_functions->count(reinterpret_cast<uintptr_t>(function)) > 0;
}

} // namespace

void choose_functions(const std::string& module, uintptr_t base) {
  if (recorded_functions) {
    return;
  }
  std::ifstream list(module + ".functions");
  TORCH_CHECK(list, "cannot record without ", module, ".functions; install reftensor again");
  auto* functions = new std::unordered_set<uintptr_t>;
  for (uintptr_t offset; list >> std::hex >> offset;) {
    functions->insert(base + offset);
    list.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  recorded_functions = functions;
}

void note_unwinding() {
  if (kExitsAreMissed) {
    const Pause pause;
    Frame none{};
    close_unwound_frames(none);
  }
}

} // namespace c10::recorder

using namespace c10::recorder;

extern "C" void __cyg_profile_func_enter(void* function, void* call_site) {
  if (active()) {
    const Pause pause;
    is_recorded(function) ? note_entry(function, call_site) : void();
  }
}

extern "C" void __cyg_profile_func_exit(void* function, void*) {
  if (active()) {
    const Pause pause;
    is_recorded(function) ? note_exit(function) : void();
  }
}
