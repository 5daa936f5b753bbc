#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace c10 {

// The reference count lives inside the object, so a handle to it is one pointer wide.
class intrusive_ptr_target {
 public:
  intrusive_ptr_target() = default;
  intrusive_ptr_target(const intrusive_ptr_target&) = delete;
  intrusive_ptr_target& operator=(const intrusive_ptr_target&) = delete;
  virtual ~intrusive_ptr_target() = default;

  size_t use_count() const { return refcount_; }

 private:
  template <typename T>
  friend class intrusive_ptr;
  std::atomic<size_t> refcount_{0};
};

// `opwalk run --handles` installs an observer. It is told of each change while the target is still alive.
enum class HandleEvent { Create, Copy, Move, Release };
using HandleObserver = void (*)(HandleEvent, const void* handle, const void* source, intrusive_ptr_target*);
inline HandleObserver handle_observer = nullptr;

template <typename T>
class intrusive_ptr {
 public:
  intrusive_ptr() = default;

  explicit intrusive_ptr(T* fresh) : target_(fresh) { retain(HandleEvent::Create, nullptr); }

  // A copy shares the target and adds one to its count.
  intrusive_ptr(const intrusive_ptr& other) : target_(other.target_) { retain(HandleEvent::Copy, &other); }

  // A move steals the target: the count stays, and `other` is left null.
  intrusive_ptr(intrusive_ptr&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {
    notify(HandleEvent::Move, &other, target_);
  }

  // The old target is released last, since it may be what keeps `other` alive.
  intrusive_ptr& operator=(const intrusive_ptr& other) {
    T* old = std::exchange(target_, other.target_);
    retain(HandleEvent::Copy, &other);
    release(old);
    return *this;
  }

  intrusive_ptr& operator=(intrusive_ptr&& other) noexcept {
    T* old = std::exchange(target_, std::exchange(other.target_, nullptr));
    notify(HandleEvent::Move, &other, target_);
    release(old);
    return *this;
  }

  ~intrusive_ptr() { release(target_); }

  T* get() const { return target_; }
  T* operator->() const { return target_; }
  explicit operator bool() const { return target_ != nullptr; }
  size_t use_count() const { return target_ ? target_->use_count() : 0; }

 private:
  void retain(HandleEvent event, const void* source) {
    if (target_) {
      ++target_->refcount_;
      notify(event, source, target_);
    }
  }

  void release(T* target) {
    notify(HandleEvent::Release, nullptr, target);
    if (target && --target->refcount_ == 0) {
      delete target;
    }
  }

  void notify(HandleEvent event, const void* source, T* target) const {
    if (handle_observer && target) {
      handle_observer(event, this, source, target);
    }
  }

  T* target_ = nullptr;
};

template <typename T, typename... Args>
intrusive_ptr<T> make_intrusive(Args&&... args) {
  return intrusive_ptr<T>(new T(std::forward<Args>(args)...));
}

} // namespace c10
