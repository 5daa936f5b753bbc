#pragma once

// The one header that a C++ program needs.
#include <ATen/ATen.h>
#include <autograd/function.h>
#include <autograd/variable_factories.h>
#include <c10/core/GradMode.h>
#include <recorder/Recorder.h>

#include <iostream>

namespace torch {

using namespace at;
using Tensor = at::Tensor;

template <typename T>
Tensor tensor_from_values(ArrayRef<T> values, const TensorOptions& options) {
  const recorder::EngineScope scope("torch::tensor");
  const ScalarType natural = scalarTypeOf<T>();
  Tensor on_cpu = at::empty({static_cast<int64_t>(values.size())}, natural);
  std::copy(values.begin(), values.end(), on_cpu.data_ptr<T>());
  const ScalarType dtype = options.dtype_opt().value_or(natural == kDouble ? kFloat : natural);
  Tensor result = on_cpu.to(options.device(), dtype);
  result.requires_grad_(options.requires_grad());
  scope.finished(&result);
  return result;
}

// torch::tensor({1.0, 2.0}): floating-point values give float32 and integers give int64.
template <typename T>
Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {}) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
  const std::vector<Wide> wide(values.begin(), values.end());
  const bool keep_bool = std::is_same_v<T, bool> && !options.dtype_opt();
  return tensor_from_values<Wide>(wide, keep_bool ? options.dtype(kBool) : options);
}

} // namespace torch
