#pragma once

#include <c10/core/DispatchKeySet.h>

namespace c10::impl {

// Keys that this thread's calls skip, whatever their tensors say.
inline thread_local DispatchKeySet tls_excluded_keys;

class ExcludeDispatchKeyGuard {
 public:
  explicit ExcludeDispatchKeyGuard(DispatchKeySet keys) : previous_(tls_excluded_keys) {
    tls_excluded_keys = previous_ | keys;
  }
  ExcludeDispatchKeyGuard(const ExcludeDispatchKeyGuard&) = delete;
  ~ExcludeDispatchKeyGuard() { tls_excluded_keys = previous_; }

 private:
  DispatchKeySet previous_;
};

} // namespace c10::impl

namespace at {

// Once an operator is in the backward graph, the operators that implement it must stay out.
struct AutoDispatchBelowAutograd {
  c10::impl::ExcludeDispatchKeyGuard guard{{c10::DispatchKey::Autograd}};
};

struct AutoDispatchBelowADInplaceOrView {
  c10::impl::ExcludeDispatchKeyGuard guard{{c10::DispatchKey::Autograd, c10::DispatchKey::ADInplaceOrView}};
};

} // namespace at
