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
C10_HOST_DEVICE inline To convert(From value) {
  if constexpr (std::is_same_v<To, int64_t> && std::is_floating_point_v<From>) {
    return fits_int64(value) ? static_cast<To>(value) : INT64_MIN;
  } else {
    return static_cast<To>(value);
  }
}

// Reads one element. NumPy shares bools in which any byte but 0 is true, where C++ allows only 1.
template <typename T>
C10_HOST_DEVICE inline T load(const T& element) {
  if constexpr (std::is_same_v<T, bool>) {
    return reinterpret_cast<const unsigned char&>(element) != 0;
  } else {
    return element;
  }
}

} // namespace c10
