#include <ATen/Dispatch.h>
#include <ATen/native/StridedPointer.h>
#include <ATen/native/TriangularOps.h>

namespace at::native {
namespace {

void triu_tril_kernel(const Tensor& self, Triangle kept) {
  const int64_t numel = self.numel();
  AT_DISPATCH_ALL_TYPES_AND(kBool, self.scalar_type(), "triu_tril_cpu", [&] {
    const StridedPointer<scalar_t> elements(self);
    for (int64_t i = 0; i < numel; ++i) {
      if (!kept.contains(i)) {
        elements[i] = 0;
      }
    }
  });
}

} // namespace

REGISTER_DISPATCH(triu_tril_stub, &triu_tril_kernel);

} // namespace at::native
