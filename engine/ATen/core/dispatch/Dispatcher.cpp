#include <ATen/core/dispatch/Dispatcher.h>

namespace c10 {
namespace {

bool isBackend(DispatchKey key) {
  return key == DispatchKey::CPU || key == DispatchKey::CUDA;
}

} // namespace

Dispatcher& Dispatcher::singleton() {
  static Dispatcher dispatcher;
  return dispatcher;
}

OperatorEntry& Dispatcher::findOrRegisterName(const std::string& name) {
  return operators_.try_emplace(name, name).first->second;
}

void OperatorEntry::registerKernel(DispatchKey key, KernelFunction kernel) {
  KernelFunction& slot = kernels_[static_cast<int>(key)];
  TORCH_CHECK(!slot.function, name_, " already has a kernel for ", toString(key));
  slot = kernel;
}

// A direct registration wins, then CompositeExplicitAutograd, then CompositeImplicitAutograd.
std::optional<DispatchKey> OperatorEntry::registrationFor(DispatchKey key) const {
  const auto has = [&](DispatchKey candidate) { return kernels_[static_cast<int>(candidate)].function; };
  if (has(key)) {
    return key;
  }
  if (isBackend(key) && has(DispatchKey::CompositeExplicitAutograd)) {
    return DispatchKey::CompositeExplicitAutograd;
  }
  if ((isBackend(key) || key == DispatchKey::Autograd) && has(DispatchKey::CompositeImplicitAutograd)) {
    return DispatchKey::CompositeImplicitAutograd;
  }
  return std::nullopt;
}

OperatorEntry::Choice OperatorEntry::lookup(DispatchKeySet keys) const {
  for (int index = static_cast<int>(DispatchKey::Autograd); index >= 0; --index) {
    const auto key = static_cast<DispatchKey>(index);
    if (!keys.has(key)) {
      continue;
    }
    if (const std::optional<DispatchKey> registered = registrationFor(key)) {
      return {key, *registered, kernels_[static_cast<int>(*registered)]};
    }
    // Any other key with no kernel falls through to the next.
    TORCH_CHECK_NOT_IMPLEMENTED(
        !isBackend(key), "Could not run '", name_, "' with arguments from the '", toString(key),
        "' backend.");
  }
  throw NotImplementedError(str("There were no tensor arguments to choose a backend for ", name_));
}

} // namespace c10
