#pragma once

// Included ahead of every snippet. It starts the engine's recorder, and tells the waiting opwalk what
// live/child/ tells it for Python code.

#include <torch/torch.h>

#include <cstdio>
#include <cstdlib>

namespace opwalk_probe {

using c10::recorder::json_string;

inline std::string run_file(const char* name) {
  return c10::str(std::getenv("OPWALK_RUN_FOLDER"), '/', name);
}

// Flushed at once, so that a crash loses nothing.
inline void write_line(std::FILE* file, const std::string& line) {
  if (file) {
    std::fputs((line + '\n').c_str(), file);
    std::fflush(file);
  }
}

struct Run {
  Run() {
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    log = std::fopen(run_file("log").c_str(), "a");
    write_line(log, R"(["framework", "reftensor", null])");
    write_line(log, R"(["method", "engine"])");
    write_line(log, R"(["phase", "recording"])");
    std::set_terminate(report_exception);
    c10::recorder::start(run_file("engine"), OPWALK_EVENT_LIMIT);
  }

  [[noreturn]] static void report_exception() {
    if (!std::current_exception()) {
      std::abort();
    }
    std::string message = "uncaught exception";
    try {
      throw;
    } catch (const std::exception& error) {
      message += c10::str(": ", error.what());
    } catch (...) {
    }
    // The log must be valid UTF-8, and an exception's text need not be.
    std::replace_if(message.begin(), message.end(), [](unsigned char byte) { return byte > 127; }, '?');
    write_line(log, R"(["end", "raised", )" + json_string(message) + "]");
    std::_Exit(1);
  }

  static inline std::FILE* log = nullptr;
};

inline const Run run;

} // namespace opwalk_probe
