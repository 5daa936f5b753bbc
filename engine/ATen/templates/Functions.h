#pragma once

// ${generated_comment}

#include <ATen/core/TensorBody.h>

namespace at {

${function_definitions}

} // namespace at
