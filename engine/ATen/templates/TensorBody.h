#pragma once

// ${generated_comment}

#include <ATen/Operators.h>
#include <ATen/core/TensorBase.h>
#include <c10/core/Scalar.h>

namespace at {

// A TensorBase with the operators as methods. It adds no data, so it too is just a handle: a copy
// shares the TensorImpl, and a method that writes elements can be const.
class Tensor : public TensorBase {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;

  // From a TensorBase that lives on, conversion costs a reference, so it has to be asked for.
  explicit Tensor(const TensorBase& base) : TensorBase(base) {}
  // From a temporary it only moves the pointer. This lets a function return a TensorBase as a Tensor.
  /*implicit*/ Tensor(TensorBase&& base) : TensorBase(std::move(base)) {}

  // Assignment points this handle at another TensorImpl. To overwrite elements, call copy_.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  // Unlike assignment, these write to the elements, and every handle and view sees the change.
  Tensor& operator+=(const Tensor& other) { return add_(other); }
  Tensor& operator+=(const Scalar& other) { return add_(other); }
  Tensor& operator*=(const Tensor& other) { return mul_(other); }
  Tensor& operator*=(const Scalar& other) { return mul_(other); }

  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor cpu() const { return to(options().device(kCPU)); }
  Tensor cuda() const { return to(options().device(kCUDA)); }

  template <typename T>
  T item() const {
    return item().to<T>();
  }

  // Defined in autograd/.
  const Tensor& requires_grad_(bool requires_grad = true) const;
  const Tensor& grad() const;
  Tensor& mutable_grad() const;
  void backward(const Tensor& gradient = {}, bool retain_graph = false) const;

  ${tensor_method_declarations}
};

${tensor_method_definitions}

} // namespace at
