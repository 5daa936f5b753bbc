#pragma once

#include <c10/core/Device.h>

#include <initializer_list>

namespace c10 {

enum class DispatchKey : uint8_t {
  // Runtime keys, lowest priority first. A call starts at its highest key and is redispatched downwards.
  CPU,
  CUDA,
  BackendSelect, // Picks the backend for factories, which have no tensor to take it from.
  ADInplaceOrView, // Bumps version counters and ties views to their base.
  Autograd, // Records the backward graph.
  // Alias keys. One registration stands for several runtime keys.
  CompositeExplicitAutograd, // CPU and CUDA.
  CompositeImplicitAutograd, // CPU, CUDA and Autograd: the operators that it calls record the graph.
};

constexpr int kNumDispatchKeys = static_cast<int>(DispatchKey::CompositeImplicitAutograd) + 1;

inline const char* toString(DispatchKey key) {
  constexpr const char* names[kNumDispatchKeys] = {
      "CPU",
      "CUDA",
      "BackendSelect",
      "ADInplaceOrView",
      "Autograd",
      "CompositeExplicitAutograd",
      "CompositeImplicitAutograd"};
  return names[static_cast<int>(key)];
}

inline DispatchKey computeDispatchKey(DeviceType type) {
  return type == kCUDA ? DispatchKey::CUDA : DispatchKey::CPU;
}

class DispatchKeySet {
 public:
  constexpr DispatchKeySet() = default;
  constexpr DispatchKeySet(std::initializer_list<DispatchKey> keys) {
    for (DispatchKey key : keys) {
      bits_ |= bit(key);
    }
  }

  // Every key of lower priority than `key`.
  static constexpr DispatchKeySet after(DispatchKey key) { return DispatchKeySet(bit(key) - 1); }

  constexpr bool has(DispatchKey key) const { return bits_ & bit(key); }
  constexpr DispatchKeySet operator|(DispatchKeySet other) const {
    return DispatchKeySet(bits_ | other.bits_);
  }
  constexpr DispatchKeySet operator&(DispatchKeySet other) const {
    return DispatchKeySet(bits_ & other.bits_);
  }
  constexpr DispatchKeySet operator-(DispatchKeySet other) const {
    return DispatchKeySet(bits_ & ~other.bits_);
  }

 private:
  explicit constexpr DispatchKeySet(unsigned bits) : bits_(bits) {}
  static constexpr unsigned bit(DispatchKey key) { return 1u << static_cast<int>(key); }

  unsigned bits_ = 0;
};

constexpr DispatchKeySet after_autograd_keyset = DispatchKeySet::after(DispatchKey::Autograd);
constexpr DispatchKeySet after_ADInplaceOrView_keyset = DispatchKeySet::after(DispatchKey::ADInplaceOrView);

} // namespace c10
