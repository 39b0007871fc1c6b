#pragma once

#include <memory>
#include <mutex>

#include "compute/fork.h"

namespace whyvec::index {

// A value that is computed on first use. Safe to share between threads. A copy starts empty.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& /*other*/) {}
  Lazy& operator=(const Lazy& other) {
    if (this != &other) value_.reset();
    return *this;
  }

  // make() returns a shared_ptr. If it throws, the next call tries again.
  template <class Make>
  const T& get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = make();
    return *value_;
  }

 private:
  mutable compute::ForkSafeMutex mutex_;
  mutable std::shared_ptr<const T> value_;
};

}  // namespace whyvec::index
