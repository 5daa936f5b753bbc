#pragma once

// Listens to the engine's handles and writes what happens as lines of JSON, which timeline.py reads.

#include <autograd/variable.h>

#include <map>

#include "snippet.h"

namespace opwalk_probe {

class Observer {
 public:
  // Null on other threads, while a snapshot is being taken, and once the limit is reached.
  static inline thread_local Observer* active = nullptr;

  Observer() {
    active = this;
    c10::handle_observer = [](auto... event) { active ? active->on_handle(event...) : void(); };
    c10::recorder::EngineScope::observer = [](auto... result) {
      active ? active->on_result(result...) : void();
    };
  }

  void write(const char* kind, const std::string& fields) {
    if (++lines_ <= OPWALK_HANDLE_LIMIT) {
      write_line(file_, c10::str(R"({"kind":")", kind, R"(",)", fields, "}"));
    } else {
      write_line(file_, R"({"kind":"truncated"})");
      active = nullptr;
    }
  }

  // Whether a handle at this address holds a tensor. Asking is safe even if a reference dangles.
  bool holds_tensor(const void* handle) const { return holding_.count(handle) > 0; }

  // TensorImpls and Storages are each numbered from 1, in the order that the snippet meets them.
  int number(const c10::TensorImpl* impl) { return number(impl, impls_met_); }
  int number(const c10::StorageImpl* storage) { return number(storage, storages_met_); }

  static uintptr_t address(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }

 private:
  int number(const c10::intrusive_ptr_target* target, int& met) {
    int& known = numbers_[target];
    return known ? known : known = ++met;
  }

  void count(const void* handle, int change) {
    if ((holding_[handle] += change) <= 0) {
      holding_.erase(handle);
    }
  }

  void on_handle(
      c10::HandleEvent event, const void* handle, const void* source, c10::intrusive_ptr_target* target) {
    const bool released = event == c10::HandleEvent::Release;
    const auto* impl = dynamic_cast<const c10::TensorImpl*>(target);
    if (impl) {
      count(handle, released ? -1 : 1);
      if (event == c10::HandleEvent::Move) {
        count(source, -1);
      }
    }
    if (impl && event != c10::HandleEvent::Create && c10::recorder::EngineScope::depth == 0) {
      write(
          released                              ? "release"
              : event == c10::HandleEvent::Copy ? "copy"
                                                : "move",
          c10::str(
              R"("handle":)", address(handle), R"(,"source":)", address(source), R"(,"impl":)", number(impl),
              R"(,"count":)", target->use_count() - released, R"(,"stack":)",
              address(__builtin_frame_address(0))));
    }
    if (released && target->use_count() == 1) {
      if (const auto known = numbers_.extract(target)) {
        write("free", c10::str(impl ? R"("impl":)" : R"("storage":)", known.mapped()));
      }
    }
  }

  void on_result(const char* name, const at::TensorBase* result, bool in_place) {
    std::string fields = R"("operator":)" + json_string(name);
    if (result) {
      const c10::TensorImpl* impl = result->unsafeGetTensorImpl();
      fields += c10::str(
          R"(,"handle":)", address(result), R"(,"impl":)", number(impl), R"(,"count":)", impl->use_count(),
          R"(,"storage":)", number(impl->storage().unsafeGetStorageImpl()));
    }
    write(!result ? "call" : in_place ? "write" : "return", fields);
  }

  std::FILE* file_ = std::fopen(OPWALK_HANDLE_LOG, "w");
  int lines_ = 0;
  int impls_met_ = 0;
  int storages_met_ = 0;
  std::map<const void*, int> holding_;
  std::map<const c10::intrusive_ptr_target*, int> numbers_;
};

// Never destroyed, since global tensors are released during exit.
inline Observer* const observer = new Observer;

} // namespace opwalk_probe
