#include <ATen/Dispatch.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/cpu/Gemm.h>

namespace at::meta {

TORCH_META_FUNC(mm)(const Tensor& self, const Tensor& mat2) {
  TORCH_CHECK(
      self.dim() == 2 && mat2.dim() == 2, "mm needs two matrices, but got shapes ", self.sizes(), " and ",
      mat2.sizes());
  TORCH_CHECK(
      self.size(1) == mat2.size(0), "mat1 and mat2 shapes cannot be multiplied (", self.size(0), "x",
      self.size(1), " and ", mat2.size(0), "x", mat2.size(1), ")");
  TORCH_CHECK(
      self.scalar_type() == mat2.scalar_type(), "mat1 and mat2 must have the same dtype, but got ",
      self.scalar_type(), " and ", mat2.scalar_type());
  check_same_device(self.device(), mat2.device());
  set_output({self.size(0), mat2.size(1)}, self.options());
  const Tensor& result = maybe_get_output();
  TORCH_CHECK(
      !may_overlap(result, self) && !may_overlap(result, mat2),
      "the output of mm must not overlap its inputs");
}

} // namespace at::meta

namespace at::native {

// Unlike add, mm needs no stub: the schema names a kernel for each backend.
TORCH_IMPL_FUNC(mm_out_cpu)(const Tensor& self, const Tensor& mat2, const Tensor& result) {
  const Tensor a = self.contiguous();
  const Tensor b = mat2.contiguous();
  AT_DISPATCH_ALL_TYPES(self.scalar_type(), "mm_cpu", [&] {
    gemm(
        result.data_ptr<scalar_t>(), result.strides(), a.data_ptr<scalar_t>(), b.data_ptr<scalar_t>(),
        a.size(0), b.size(1), a.size(1));
  });
}

} // namespace at::native
