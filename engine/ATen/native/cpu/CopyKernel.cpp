#include <ATen/Dispatch.h>
#include <ATen/native/Copy.h>
#include <ATen/native/Functors.h>
#include <ATen/native/cpu/Loops.h>

#include <cstring>

namespace at::native {
namespace {

void copy_kernel(TensorIterator& iter, bool /*non_blocking*/) {
  if (iter.dtype(0) == iter.dtype(1) && iter.is_contiguous()) {
    std::memmove(iter.tensor(0).data_ptr(), iter.tensor(1).data_ptr(), iter.tensor(0).nbytes());
    return;
  }
  AT_DISPATCH_ALL_TYPES_AND(kBool, iter.dtype(0), "copy_", [&] {
    using dest_t = scalar_t;
    AT_DISPATCH_ALL_TYPES_AND(
        kBool, iter.dtype(1), "copy_", [&] { cpu_kernel(iter, CastFunctor<dest_t, scalar_t>()); });
  });
}

} // namespace

REGISTER_DISPATCH(copy_stub, &copy_kernel);

} // namespace at::native
