#pragma once

#include <ATen/core/TensorBody.h>

namespace at {

inline Tensor operator+(const Tensor& x, const Tensor& y) {
  return x.add(y);
}
inline Tensor operator+(const Tensor& x, const Scalar& y) {
  return x.add(y);
}
inline Tensor operator+(const Scalar& x, const Tensor& y) {
  return y.add(x);
}
inline Tensor operator-(const Tensor& x, const Tensor& y) {
  return x.add(y, -1);
}
inline Tensor operator-(const Tensor& x, const Scalar& y) {
  return x.add(y, -1);
}
inline Tensor operator*(const Tensor& x, const Tensor& y) {
  return x.mul(y);
}
inline Tensor operator*(const Tensor& x, const Scalar& y) {
  return x.mul(y);
}
inline Tensor operator*(const Scalar& x, const Tensor& y) {
  return y.mul(x);
}

// The elements as nested lists, with the middle of long dimensions left out.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

} // namespace at
