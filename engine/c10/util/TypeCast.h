#pragma once

#include <c10/macros/Macros.h>

#include <cstdint>
#include <type_traits>

namespace c10 {

C10_HOST_DEVICE inline bool fits_int64(double value) {
  return value >= -0x1p63 && value < 0x1p63;
}

// static_cast, except that NaN and out-of-range floats, which C++ leaves undefined, give the lowest int64.
template <typename To, typename From>
C10_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<To, int64_t> && std::is_floating_point_v<From>) {
    return fits_int64(value) ? static_cast<To>(value) : INT64_MIN;
  } else {
    return static_cast<To>(value);
  }
}

} // namespace c10
