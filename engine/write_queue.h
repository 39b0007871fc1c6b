#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <string_view>

#include "whyvec/batch.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// Lines up concurrent writes, so that small ones share a commit and its sync. Thread-safe.
class WriteQueue {
 public:
  struct Write {
    const Batch& batch;
    std::string_view text_field;
    WriteResult result;
    std::exception_ptr failure;
    bool done = false;
  };

  // Performs some writes, and sets each one's result or failure. What it throws fails those that have no failure yet.
  using Perform = std::function<void(std::span<Write* const>)>;

  // Returns once the write is done. The first thread in line calls its `perform`, for itself and the next ones.
  WriteResult run(Write write, const Perform& perform);

 private:
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::deque<Write*> line_;
};

}  // namespace whyvec::engine
