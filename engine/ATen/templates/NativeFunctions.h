#pragma once

// ${generated_comment}

#include <ATen/TensorIterator.h>

// The shape checks of structured operators, which every backend shares.
namespace at::meta {

${meta_declarations}

} // namespace at::meta

// The kernels. Calling one of these directly skips the dispatcher, and so skips autograd.
namespace at::native {

${native_declarations}

} // namespace at::native
