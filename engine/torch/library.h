#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/macros/Macros.h>

namespace c10 {

// Gives `function` a leading DispatchKeySet parameter, unless it has one.
template <auto function, typename Type = decltype(function)>
struct WithKeySet;

template <auto function, typename Return, typename... Args>
struct WithKeySet<function, Return (*)(Args...)> {
  static Return call(DispatchKeySet, Args... args) { return function(args...); }
};

template <auto function, typename Return, typename... Args>
struct WithKeySet<function, Return (*)(DispatchKeySet, Args...)> {
  static Return call(DispatchKeySet keys, Args... args) { return function(keys, args...); }
};

template <auto function>
KernelFunction makeKernel() {
  const auto call = &WithKeySet<function>::call;
  return {reinterpret_cast<void (*)()>(call), &typeid(call)};
}

} // namespace c10

namespace torch {

// Registers kernels for one dispatch key. TORCH_LIBRARY_IMPL makes one and runs its block on it.
class Library {
 public:
  Library(const char* ns, c10::DispatchKey key, void (*block)(Library&)) : namespace_(ns), key_(key) {
    block(*this);
  }

  void impl(const char* name, c10::KernelFunction kernel) {
    c10::Dispatcher::singleton().findOrRegisterName(namespace_ + "::" + name).registerKernel(key_, kernel);
  }

 private:
  std::string namespace_;
  c10::DispatchKey key_;
};

} // namespace torch

#define TORCH_FN(function) ::c10::makeKernel<&function>()

#define TORCH_LIBRARY_IMPL(ns, key, m)                                        \
  static void C10_ANONYMOUS_VARIABLE(library_block_)(::torch::Library&);      \
  static const ::torch::Library C10_ANONYMOUS_VARIABLE(library_)(             \
      #ns, ::c10::DispatchKey::key, &C10_ANONYMOUS_VARIABLE(library_block_)); \
  void C10_ANONYMOUS_VARIABLE(library_block_)(::torch::Library & m)
