#pragma once

#include <ATen/ATen.h>

// The parts of derivatives.yaml's formulas that do not fit on a line.
namespace torch::autograd::generated::details {

using at::IntArrayRef;
using at::Tensor;

Tensor sum_backward(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims);
Tensor _to_copy_backward(const Tensor& grad, const at::TensorOptions& self_options);
Tensor slice_backward(
    const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t start, int64_t end, int64_t step);
Tensor select_backward(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t index);

} // namespace torch::autograd::generated::details
