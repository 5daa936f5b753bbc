#pragma once

// ${generated_comment}

#include <ATen/core/TensorBase.h>
#include <c10/core/Scalar.h>

namespace at {
class Tensor;
}

// The ways into the dispatcher. Every function, method and binding of an operator ends up at its `call`.
namespace at::_ops {

${declarations}

} // namespace at::_ops
