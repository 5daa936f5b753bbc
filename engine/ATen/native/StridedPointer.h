#pragma once

#include <ATen/TensorIterator.h>
#include <c10/macros/Macros.h>

#include <tuple>

namespace at::native {

// A tensor as a kernel sees it: indexed by position in row-major order, whatever its strides. It holds
// plain arrays, so that it can be passed to a CUDA kernel by value.
template <typename scalar_t>
struct StridedPointer {
  StridedPointer(scalar_t* first, IntArrayRef shape, IntArrayRef steps)
      : data(first), dims(static_cast<int>(shape.size())) {
    std::copy(shape.begin(), shape.end(), sizes);
    std::copy(steps.begin(), steps.end(), strides);
  }
  explicit StridedPointer(const TensorBase& tensor)
      : StridedPointer(tensor.data_ptr<scalar_t>(), tensor.sizes(), tensor.strides()) {}
  StridedPointer(const TensorIteratorBase& iter, int operand)
      : StridedPointer(iter.tensor(operand).data_ptr<scalar_t>(), iter.shape(), iter.strides(operand)) {}

  C10_HOST_DEVICE scalar_t& operator[](int64_t index) const {
    int64_t offset = 0;
    for (int dim = dims - 1; dim > 0; --dim) {
      offset += index % sizes[dim] * strides[dim];
      index /= sizes[dim];
    }
    return data[offset + index * strides[0]];
  }

  int64_t inner_stride() const { return strides[dims - 1]; }

  scalar_t* data;
  int dims;
  int64_t sizes[kMaxDims] = {};
  int64_t strides[kMaxDims] = {};
};

template <typename... Types, size_t... operand>
auto typed_operands(const TensorIteratorBase& iter, std::index_sequence<operand...>) {
  return std::make_tuple(StridedPointer<Types>(iter, operand)...);
}

// The iterator's operands, output first, typed by the signature of a functor's call operator.
template <typename Functor, typename Out, typename... In>
auto operands_for(const TensorIteratorBase& iter, Out (Functor::*)(In...) const) {
  return typed_operands<Out, In...>(iter, std::index_sequence_for<Out, In...>());
}

} // namespace at::native
