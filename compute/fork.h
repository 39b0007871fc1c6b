// A child of fork() has a copy of its parent's memory, but only the thread that forked. These types keep the child from
// waiting for threads that it does not have.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace whyvec::compute {

// Above 0, and higher in a child of fork() than in its parent.
std::uint32_t fork_depth();

// A mutex that a child of fork() finds unlocked.
class ForkSafeMutex {
 public:
  void lock() {
    const std::uint32_t here = fork_depth();
    while (holder_.exchange(here, std::memory_order_acquire) == here) holder_.wait(here, std::memory_order_relaxed);
  }

  void unlock() {
    holder_.store(0, std::memory_order_release);
    holder_.notify_one();
  }

 private:
  std::atomic<std::uint32_t> holder_ = 0;  // The fork_depth() of the process that locked it.
};

// Owns an object that has threads or unfinished writes. In a child of fork() it appears empty, and the parent's object
// is never destroyed.
template <class T>
class ProcessLocal {
 public:
  ProcessLocal() = default;
  ProcessLocal(const ProcessLocal&) = delete;
  ProcessLocal& operator=(const ProcessLocal&) = delete;
  ~ProcessLocal() { reset(nullptr); }

  T* get() const { return is_inherited() ? nullptr : object_.get(); }
  bool is_inherited() const { return object_ && depth_ != fork_depth(); }

  void reset(std::unique_ptr<T> object) {
    if (is_inherited()) {
      [[maybe_unused]] const T* const abandoned = object_.release();
    }
    object_ = std::move(object);
    depth_ = fork_depth();
  }

 private:
  std::unique_ptr<T> object_;
  std::uint32_t depth_ = 0;
};

}  // namespace whyvec::compute
