#include <ATen/ATen.h>
#include <recorder/Recorder.h>

namespace at {
namespace {

void print(std::ostream& out, const Tensor& tensor) {
  constexpr int64_t kEdgeItems = 3;
  if (tensor.dim() == 0) {
    out << tensor.item();
    return;
  }
  out << '[';
  const int64_t size = tensor.size(0);
  for (int64_t index = 0; index < size; ++index) {
    out << (index ? ", " : "");
    if (index == kEdgeItems && size > 2 * kEdgeItems + 1) {
      out << "..., ";
      index = size - kEdgeItems;
    }
    print(out, tensor.select(0, index));
  }
  out << ']';
}

} // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  const recorder::EngineScope scope("operator<<");
  if (tensor.defined()) {
    print(out, tensor.detach());
  } else {
    out << "(undefined)";
  }
  return out;
}

} // namespace at
