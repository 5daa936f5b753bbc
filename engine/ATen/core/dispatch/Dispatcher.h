#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/core/LocalDispatchKeySet.h>
#include <recorder/Recorder.h>

#include <array>
#include <map>
#include <typeinfo>

namespace c10 {

// A function whose type has been erased, so that one table type serves every operator.
struct KernelFunction {
  void (*function)() = nullptr;
  // Every kernel takes the call's DispatchKeySet first, to be able to redispatch.
  const std::type_info* signature = nullptr;
};

// The union of the key sets of the tensors among `args`.
template <typename... Args>
DispatchKeySet multi_dispatch_key_set(const Args&... args) {
  DispatchKeySet keys;
  [[maybe_unused]] const auto add = [&](const auto& arg) {
    if constexpr (std::is_base_of_v<at::TensorBase, std::decay_t<decltype(arg)>>) {
      keys = keys | arg.key_set();
    }
  };
  (add(args), ...);
  return keys;
}

// One operator overload and its kernels.
class OperatorEntry {
 public:
  struct Choice {
    DispatchKey key;
    // `key` itself, or the alias key that stands in for it.
    DispatchKey registered;
    KernelFunction kernel;
  };

  explicit OperatorEntry(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  void registerKernel(DispatchKey key, KernelFunction kernel);
  // The kernel for the highest of `keys` that has one.
  Choice lookup(DispatchKeySet keys) const;

 private:
  std::optional<DispatchKey> registrationFor(DispatchKey key) const;

  std::string name_;
  std::array<KernelFunction, kNumDispatchKeys> kernels_;
};

template <typename Signature>
class TypedOperatorHandle;

template <typename Return, typename... Args>
class TypedOperatorHandle<Return(Args...)> {
 public:
  explicit TypedOperatorHandle(const OperatorEntry& entry) : entry_(entry) {}

  // A fresh call: the keys come from the tensors, less those that this thread has switched off.
  Return call(Args... args) const {
    const DispatchKeySet keys = multi_dispatch_key_set(args...) | DispatchKeySet{DispatchKey::BackendSelect};
    return run(keys - impl::tls_excluded_keys, /*redispatched=*/false, args...);
  }

  // The same call, handed on by a kernel that has masked off its own key.
  Return redispatch(DispatchKeySet keys, Args... args) const {
    return run(keys, /*redispatched=*/true, args...);
  }

 private:
  using Kernel = Return (*)(DispatchKeySet, Args...);

  Return run(DispatchKeySet keys, bool redispatched, Args... args) const {
    const OperatorEntry::Choice choice = entry_.lookup(keys);
    TORCH_CHECK(
        *choice.kernel.signature == typeid(Kernel), "the ", toString(choice.registered), " kernel of ",
        entry_.name().c_str(), " does not match its schema");
    const recorder::OperatorScope scope(entry_.name(), choice.key, choice.registered, redispatched, args...);
    Return result = reinterpret_cast<Kernel>(choice.kernel.function)(keys, args...);
    scope.returned(result, /*in_place=*/std::is_reference_v<Return>);
    return result;
  }

  const OperatorEntry& entry_;
};

// The table of all operators. It is filled before main() by TORCH_LIBRARY_IMPL blocks.
class Dispatcher {
 public:
  static Dispatcher& singleton();

  // `name` is like "aten::add.Tensor". An operator with no kernels yet gets an empty entry.
  OperatorEntry& findOrRegisterName(const std::string& name);

 private:
  std::map<std::string, OperatorEntry> operators_;
};

} // namespace c10
