#pragma once

#include <ATen/core/TensorBody.h>
#include <ATen/native/DispatchStub.h>

namespace at::native {

// Sums each row of a contiguous matrix into one element of `result`, which has the same dtype.
using sum_fn = void (*)(const Tensor& result, const Tensor& rows);
DECLARE_DISPATCH(sum_fn, sum_stub);

} // namespace at::native
