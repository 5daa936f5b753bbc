#include <c10/core/TensorImpl.h>

namespace c10 {

TensorImpl::TensorImpl(
    Storage storage, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides, int64_t storage_offset)
    : storage_(std::move(storage)),
      dtype_(dtype),
      sizes_(sizes.vec()),
      strides_(strides.vec()),
      storage_offset_(storage_offset),
      numel_(safe_compute_numel(sizes)),
      key_set_{
          computeDispatchKey(storage_.device().type()), DispatchKey::ADInplaceOrView, DispatchKey::Autograd} {
}

bool TensorImpl::is_contiguous() const {
  int64_t expected = 1;
  for (size_t dim = sizes_.size(); numel_ > 0 && dim-- > 0;) {
    if (sizes_[dim] != 1 && strides_[dim] != expected) {
      return false;
    }
    expected *= sizes_[dim];
  }
  return true;
}

void* TensorImpl::data() const {
  // An empty view's offset may lie outside its storage.
  return static_cast<char*>(storage_.data()) + (numel_ ? storage_offset_ * elementSize(dtype_) : 0);
}

void TensorImpl::shallow_copy_from(const TensorImpl& other) {
  storage_ = other.storage_;
  sizes_ = other.sizes_;
  strides_ = other.strides_;
  storage_offset_ = other.storage_offset_;
  numel_ = other.numel_;
}

} // namespace c10
