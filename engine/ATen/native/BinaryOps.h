#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/native/DispatchStub.h>

namespace at::native {

using structured_binary_fn = void (*)(TensorIteratorBase& iter);
using structured_binary_fn_alpha = void (*)(TensorIteratorBase& iter, const Scalar& alpha);

DECLARE_DISPATCH(structured_binary_fn_alpha, add_stub);
DECLARE_DISPATCH(structured_binary_fn, mul_stub);

} // namespace at::native
