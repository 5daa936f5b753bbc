// ${generated_comment}

#include <ATen/ExpandUtils.h>
#include <autograd/FunctionsManual.h>
#include <autograd/functions/basic_ops.h>
#include <autograd/saved_variable.h>
#include <autograd/variable.h>
#include <torch/library.h>

// One backward node for each entry of derivatives.yaml.
namespace torch::autograd::generated {

using namespace details;

${nodes}

} // namespace torch::autograd::generated

namespace torch::autograd::VariableType {
namespace {

${autograd_kernels}

${autograd_registrations}

} // namespace
} // namespace torch::autograd::VariableType

namespace torch::ADInplaceOrView {
namespace {

${inplace_or_view_kernels}

${inplace_or_view_registrations}

} // namespace
} // namespace torch::ADInplaceOrView
