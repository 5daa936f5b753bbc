#include <ATen/Dispatch.h>
#include <ATen/native/BatchLinearAlgebra.h>

namespace at::native {
namespace {

template <typename scalar_t>
void apply_cholesky(const Tensor& input, const Tensor& infos, bool upper) {
  const int64_t n = input.size(-1);
  scalar_t* matrices = input.data_ptr<scalar_t>();
  int64_t* info = infos.data_ptr<int64_t>();
  for (int64_t batch = 0; batch < infos.numel(); ++batch) {
    info[batch] = potrf(matrices + batch * n * n, n, upper);
  }
}

void cholesky_kernel(const Tensor& input, const Tensor& infos, bool upper) {
  AT_DISPATCH_FLOATING_TYPES(
      input.scalar_type(), "cholesky_cpu", [&] { apply_cholesky<scalar_t>(input, infos, upper); });
}

} // namespace

REGISTER_DISPATCH(cholesky_stub, &cholesky_kernel);

} // namespace at::native
