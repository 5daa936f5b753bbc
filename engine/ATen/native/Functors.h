#pragma once

#include <c10/util/TypeCast.h>

// What each elementwise operator does to one element. The CPU and CUDA loops both take these.
namespace at::native {

template <typename scalar_t>
struct FillFunctor {
  scalar_t value;
  C10_HOST_DEVICE scalar_t operator()() const { return value; }
};

template <typename dest_t, typename source_t>
struct CastFunctor {
  C10_HOST_DEVICE dest_t operator()(source_t value) const { return c10::convert<dest_t>(value); }
};

template <typename scalar_t>
struct AddFunctor {
  scalar_t alpha;
  C10_HOST_DEVICE scalar_t operator()(scalar_t a, scalar_t b) const { return a + alpha * b; }
};

template <typename scalar_t>
struct MulFunctor {
  C10_HOST_DEVICE scalar_t operator()(scalar_t a, scalar_t b) const {
    if constexpr (std::is_same_v<scalar_t, bool>) {
      return a && b;
    } else {
      return a * b;
    }
  }
};

template <typename scalar_t>
struct EqFunctor {
  C10_HOST_DEVICE bool operator()(scalar_t a, scalar_t b) const { return a == b; }
};

template <typename scalar_t>
struct NeFunctor {
  C10_HOST_DEVICE bool operator()(scalar_t a, scalar_t b) const { return a != b; }
};

template <typename scalar_t>
struct LtFunctor {
  C10_HOST_DEVICE bool operator()(scalar_t a, scalar_t b) const { return a < b; }
};

template <typename scalar_t>
struct LeFunctor {
  C10_HOST_DEVICE bool operator()(scalar_t a, scalar_t b) const { return a <= b; }
};

} // namespace at::native
