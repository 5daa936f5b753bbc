#pragma once

#include <c10/core/Allocator.h>
#include <c10/util/intrusive_ptr.h>

namespace c10 {

// A block of bytes on one device. It knows nothing of shapes or dtypes, so many tensors can view it.
class StorageImpl : public intrusive_ptr_target {
 public:
  StorageImpl(DataPtr data_ptr, size_t nbytes, Device device)
      : data_ptr_(std::move(data_ptr)), nbytes_(nbytes), device_(device) {}

  void* data() const { return data_ptr_.get(); }
  size_t nbytes() const { return nbytes_; }
  Device device() const { return device_; }

 private:
  DataPtr data_ptr_;
  size_t nbytes_;
  Device device_;
};

// A counted handle to a StorageImpl, as Tensor is to TensorImpl.
class Storage {
 public:
  Storage(DataPtr data_ptr, size_t nbytes, Device device)
      : storage_impl_(make_intrusive<StorageImpl>(std::move(data_ptr), nbytes, device)) {}

  void* data() const { return storage_impl_->data(); }
  size_t nbytes() const { return storage_impl_->nbytes(); }
  Device device() const { return storage_impl_->device(); }
  size_t use_count() const { return storage_impl_.use_count(); }
  StorageImpl* unsafeGetStorageImpl() const { return storage_impl_.get(); }

 private:
  intrusive_ptr<StorageImpl> storage_impl_;
};

} // namespace c10
