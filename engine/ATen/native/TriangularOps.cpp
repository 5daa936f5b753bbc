#include <ATen/MemoryOverlap.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/TriangularOps.h>

namespace at::native {

DEFINE_DISPATCH(triu_tril_stub);

static Tensor& keep_triangle(Tensor& self, int64_t diagonal, bool upper) {
  TORCH_CHECK(self.dim() >= 2, upper ? "triu_" : "tril_", ": input tensor must have at least 2 dimensions");
  assert_no_internal_overlap(self);
  triu_tril_stub(self.device().type(), self, Triangle{self.size(-2), self.size(-1), diagonal, upper});
  return self;
}

Tensor& tril_(Tensor& self, int64_t diagonal) {
  return keep_triangle(self, diagonal, /*upper=*/false);
}

Tensor& triu_(Tensor& self, int64_t diagonal) {
  return keep_triangle(self, diagonal, /*upper=*/true);
}

} // namespace at::native
