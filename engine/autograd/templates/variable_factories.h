#pragma once

// ${generated_comment}

#include <ATen/Functions.h>

// The torch:: factories differ from the at:: ones in honouring the requires_grad option.
namespace torch {

${function_definitions}

} // namespace torch
