#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/ReduceOps.h>
#include <ATen/native/ReduceOpsUtils.h>

namespace at::native {

DEFINE_DISPATCH(sum_stub);

// Lays `self` out as a contiguous matrix, with one row for each element of the result.
static Tensor as_rows(const Tensor& self, const DimMask& reduced) {
  DimVector sizes;
  DimVector strides;
  int64_t matrix[2] = {1, 1};
  for (const bool take_reduced : {false, true}) {
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (reduced[dim] == take_reduced) {
        sizes.push_back(self.size(dim));
        strides.push_back(self.stride(dim));
        matrix[take_reduced] *= self.size(dim);
      }
    }
  }
  const Tensor permuted = detail::alias_with_sizes_and_strides(self, sizes, strides, self.storage_offset());
  const Tensor packed = permuted.contiguous();
  return packed.view({matrix[0], matrix[1]});
}

Tensor sum_dim(const Tensor& self, IntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  const DimMask reduced = make_dim_mask(dim, self.dim());
  const ScalarType result_type = dtype.value_or(promoteTypes(self.scalar_type(), kLong));
  const Tensor rows = as_rows(self.to(result_type), reduced);
  Tensor result = at::empty(reduced_shape(self.sizes(), reduced, keepdim), rows.options());
  sum_stub(self.device().type(), result, rows);
  return result;
}

Tensor sum(const Tensor& self, std::optional<ScalarType> dtype) {
  return at::sum(self, IntArrayRef(), /*keepdim=*/false, dtype);
}

} // namespace at::native
