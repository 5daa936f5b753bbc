#pragma once

#include <c10/core/DispatchKeySet.h>
#include <c10/core/ScalarType.h>
#include <c10/core/Shape.h>
#include <c10/core/Storage.h>

namespace c10 {

// Counts in-place writes, so that autograd can tell when a tensor it saved has changed. Views and
// detached tensors share their base's counter. It has nothing to do with the reference count.
class VariableVersion {
 public:
  void bump() { ++*version_; }
  uint32_t current_version() const { return *version_; }

 private:
  std::shared_ptr<std::atomic<uint32_t>> version_ = std::make_shared<std::atomic<uint32_t>>(0);
};

// Autograd's state, which c10 owns but does not look into.
struct AutogradMetaInterface {
  virtual ~AutogradMetaInterface() = default;
};

// The tensor itself: how to read a Storage as an array. Tensor objects are handles to one of these.
class TensorImpl : public intrusive_ptr_target {
 public:
  TensorImpl(
      Storage storage, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides, int64_t storage_offset);

  IntArrayRef sizes() const { return sizes_; }
  IntArrayRef strides() const { return strides_; }
  int64_t storage_offset() const { return storage_offset_; }
  int64_t numel() const { return numel_; }
  ScalarType dtype() const { return dtype_; }
  const Storage& storage() const { return storage_; }
  DispatchKeySet key_set() const { return key_set_; }
  bool is_contiguous() const;
  void* data() const;

  // Takes over the memory and geometry of `other`, which is how an empty `out=` tensor is resized.
  void shallow_copy_from(const TensorImpl& other);

  VariableVersion version_counter;
  std::unique_ptr<AutogradMetaInterface> autograd_meta;
  // True for a plain number that was made into a tensor; it has the least say in type promotion.
  bool is_wrapped_number = false;
  // The Python object for this tensor, while there is one. Not owned.
  void* pyobj = nullptr;

 private:
  Storage storage_;
  ScalarType dtype_;
  DimVector sizes_;
  DimVector strides_;
  int64_t storage_offset_;
  int64_t numel_;
  DispatchKeySet key_set_;
};

} // namespace c10
