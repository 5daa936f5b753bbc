#include <ATen/Dispatch.h>
#include <ATen/native/ReduceOps.h>

namespace at::native {
namespace {

void sum_kernel(const Tensor& result, const Tensor& rows) {
  const int64_t length = rows.size(1);
  AT_DISPATCH_ALL_TYPES_AND(kBool, rows.scalar_type(), "sum_cpu", [&] {
    // A float32 total stops growing at 2^24 ones, so floats are added up as doubles.
    using acc_t = std::conditional_t<std::is_floating_point_v<scalar_t>, double, int64_t>;
    const scalar_t* row = rows.data_ptr<scalar_t>();
    scalar_t* totals = result.data_ptr<scalar_t>();
    for (int64_t i = 0; i < result.numel(); ++i, row += length) {
      acc_t total = 0;
      for (int64_t column = 0; column < length; ++column) {
        total += c10::load(row[column]);
      }
      totals[i] = static_cast<scalar_t>(total);
    }
  });
}

} // namespace

REGISTER_DISPATCH(sum_stub, &sum_kernel);

} // namespace at::native
