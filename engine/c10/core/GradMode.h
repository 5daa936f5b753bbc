#pragma once

namespace c10 {

// Whether this thread's operators record a backward graph.
class GradMode {
 public:
  static bool is_enabled() { return enabled_; }
  static void set_enabled(bool enabled) { enabled_ = enabled; }

 private:
  static inline thread_local bool enabled_ = true;
};

class NoGradGuard {
 public:
  NoGradGuard() { GradMode::set_enabled(false); }
  NoGradGuard(const NoGradGuard&) = delete;
  ~NoGradGuard() { GradMode::set_enabled(previous_); }

 private:
  bool previous_ = GradMode::is_enabled();
};

} // namespace c10
