#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/BatchLinearAlgebra.h>

namespace at::native {

DEFINE_DISPATCH(cholesky_stub);

// A CUDA kernel cannot throw, so kernels report failures in a tensor, and the host raises.
static void check_cholesky_errors(const Tensor& infos, bool batched) {
  const Tensor on_cpu = infos.to(Device(kCPU), kLong);
  const int64_t* info = on_cpu.data_ptr<int64_t>();
  for (int64_t batch = 0; batch < on_cpu.numel(); ++batch) {
    TORCH_CHECK(
        info[batch] == 0, "cholesky: ", batched ? str("(Batch element ", batch, "): ") : "",
        "the input is not positive-definite (the leading minor of order ", info[batch], " is not)");
  }
}

Tensor cholesky(const Tensor& self, bool upper) {
  TORCH_CHECK(
      self.dim() >= 2 && self.size(-1) == self.size(-2),
      "cholesky: the input must be a square matrix or a batch of them, but has shape ", self.sizes());
  Tensor result = self.clone();
  const int64_t batch_size = self.numel() ? self.numel() / (self.size(-1) * self.size(-1)) : 0;
  const Tensor infos = at::empty({batch_size}, self.options().dtype(kLong));
  cholesky_stub(self.device().type(), result, infos, upper);
  check_cholesky_errors(infos, self.dim() > 2);
  // The other triangle still holds the input.
  return upper ? result.triu_() : result.tril_();
}

} // namespace at::native
