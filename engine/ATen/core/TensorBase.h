#pragma once

#include <c10/core/TensorImpl.h>
#include <c10/core/TensorOptions.h>
#include <c10/util/Exception.h>

namespace torch::autograd {
class Node;
}

namespace at {

using namespace c10;

// A counted handle to a TensorImpl, with no operators. Code that includes only this header need not be
// recompiled when native_functions.yaml changes; Tensor adds the generated methods and no data.
class TensorBase {
 public:
  TensorBase() = default;
  explicit TensorBase(c10::intrusive_ptr<TensorImpl> impl) : impl_(std::move(impl)) {}
  // Copying shares the TensorImpl and moving steals it. Neither touches an element.
  TensorBase(const TensorBase&) = default;
  TensorBase(TensorBase&&) noexcept = default;
  TensorBase& operator=(const TensorBase&) & = default;
  TensorBase& operator=(TensorBase&&) & noexcept = default;

  bool defined() const { return static_cast<bool>(impl_); }
  bool is_same(const TensorBase& other) const { return impl_.get() == other.impl_.get(); }
  size_t use_count() const { return impl_.use_count(); }

  TensorImpl* unsafeGetTensorImpl() const {
    TORCH_CHECK(defined(), "this tensor is undefined: it was moved from, or never given a value");
    return impl_.get();
  }

  IntArrayRef sizes() const { return unsafeGetTensorImpl()->sizes(); }
  IntArrayRef strides() const { return unsafeGetTensorImpl()->strides(); }
  int64_t dim() const { return static_cast<int64_t>(sizes().size()); }
  int64_t size(int64_t dimension) const { return sizes()[existing_dim(dimension)]; }
  int64_t stride(int64_t dimension) const { return strides()[existing_dim(dimension)]; }
  int64_t numel() const { return unsafeGetTensorImpl()->numel(); }
  int64_t storage_offset() const { return unsafeGetTensorImpl()->storage_offset(); }
  bool is_contiguous() const { return unsafeGetTensorImpl()->is_contiguous(); }
  ScalarType scalar_type() const { return unsafeGetTensorImpl()->dtype(); }
  int64_t element_size() const { return elementSize(scalar_type()); }
  int64_t nbytes() const { return numel() * element_size(); }
  const Storage& storage() const { return unsafeGetTensorImpl()->storage(); }
  Device device() const { return storage().device(); }
  bool is_cuda() const { return device().is_cuda(); }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()); }
  DispatchKeySet key_set() const { return unsafeGetTensorImpl()->key_set(); }
  int64_t _version() const { return unsafeGetTensorImpl()->version_counter.current_version(); }
  void* data_ptr() const { return unsafeGetTensorImpl()->data(); }

  template <typename T>
  T* data_ptr() const {
    TORCH_CHECK(
        scalar_type() == scalarTypeOf<T>(), "expected scalar type ", scalarTypeOf<T>(), " but found ",
        scalar_type());
    return static_cast<T*>(data_ptr());
  }

  // Defined in autograd/variable.cpp.
  bool requires_grad() const;
  bool is_leaf() const;
  std::shared_ptr<torch::autograd::Node> grad_fn() const;

 protected:
  c10::intrusive_ptr<TensorImpl> impl_;

 private:
  int64_t existing_dim(int64_t dimension) const {
    TORCH_CHECK_INDEX(dim() > 0, "dimension specified as ", dimension, " but the tensor has no dimensions");
    return maybe_wrap_dim(dimension, dim());
  }
};

namespace detail {

// A new TensorImpl that reads the storage of `base` in another way. The caller keeps it within bounds.
inline TensorBase alias_with_sizes_and_strides(
    const TensorBase& base, IntArrayRef sizes, IntArrayRef strides, int64_t storage_offset) {
  return TensorBase(
      make_intrusive<TensorImpl>(base.storage(), base.scalar_type(), sizes, strides, storage_offset));
}

} // namespace detail
} // namespace at
