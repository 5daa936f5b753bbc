// ${generated_comment}

#include <ATen/NativeFunctions.h>
#include <torch/library.h>

namespace at {
namespace {

${wrappers}

${registrations}

} // namespace
} // namespace at
