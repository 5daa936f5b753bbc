#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>
#include <c10/util/TypeCast.h>

namespace c10 {

// A number of any dtype, held on the host.
class Scalar {
 public:
  Scalar() : Scalar(0) {}
  Scalar(bool value) : type_(kBool), integer_(value) {}
  Scalar(double value) : type_(kDouble), floating_(value) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T value) : type_(kLong), integer_(value) {}

  ScalarType type() const { return type_; }
  bool isFloatingPoint() const { return type_ == kDouble; }

  template <typename T>
  T to() const {
    if (!isFloatingPoint()) {
      return static_cast<T>(integer_);
    }
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      TORCH_CHECK(fits_int64(floating_), "value ", floating_, " cannot become an integer without overflow");
      return static_cast<T>(static_cast<int64_t>(floating_));
    } else {
      return static_cast<T>(floating_);
    }
  }

  friend std::ostream& operator<<(std::ostream& out, const Scalar& value) {
    if (value.type_ == kBool) {
      return out << (value.integer_ ? "true" : "false");
    }
    return value.isFloatingPoint() ? out << value.floating_ : out << value.integer_;
  }

 private:
  ScalarType type_;
  int64_t integer_ = 0;
  double floating_ = 0;
};

} // namespace c10
