// ${generated_comment}

#include <ATen/core/TensorBody.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace at::_ops {

${definitions}

} // namespace at::_ops
