#pragma once

#include <ATen/native/StridedPointer.h>

namespace at::native {

template <typename Functor, typename Out, typename... In>
void cpu_loop(const TensorIteratorBase& iter, Functor op, StridedPointer<Out> out, StridedPointer<In>... in) {
  const int64_t numel = iter.numel();
  if (iter.is_contiguous()) {
    // Simple enough for the compiler to vectorise.
    for (int64_t i = 0; i < numel; ++i) {
      out.data[i] = op(c10::load(in.data[i])...);
    }
    return;
  }
  const int64_t row_length = iter.shape()[iter.shape().size() - 1];
  const auto run_row = [&](Out* out_row, const In*... in_row) {
    for (int64_t i = 0; i < row_length; ++i) {
      out_row[i * out.inner_stride()] = op(c10::load(in_row[i * in.inner_stride()])...);
    }
  };
  for (int64_t first = 0; first < numel; first += row_length) {
    run_row(&out[first], &in[first]...);
  }
}

// Applies `op` to every element.
template <typename Functor>
void cpu_kernel(TensorIteratorBase& iter, Functor op) {
  std::apply(
      [&](auto... operands) { cpu_loop(iter, op, operands...); }, operands_for(iter, &Functor::operator()));
  iter.cast_outputs();
}

} // namespace at::native
