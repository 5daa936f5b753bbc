#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/native/DispatchStub.h>

namespace at::native {

using fill_fn = void (*)(TensorIterator& iter, const Scalar& value);
DECLARE_DISPATCH(fill_fn, fill_stub);

} // namespace at::native
