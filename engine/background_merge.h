#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "index/snapshot.h"
#include "storage/database.h"

namespace whyvec::engine {

// Runs merge_into_files() on a thread of low priority. Destroying it cancels the merge and waits for the thread.
class BackgroundMerge {
 public:
  // Once the merge has ended, the thread calls `offer` every few milliseconds until it returns true.
  BackgroundMerge(index::Snapshot snapshot, std::size_t first, std::unique_ptr<storage::View> view, std::uint64_t file,
                  int threads, std::function<bool()> offer);

  bool has_ended() const { return ended_; }
  void wait() const { ended_.wait(false); }

  // Returns the merged snapshot, or rethrows the merge's exception. Call it once, after the merge has ended.
  index::Snapshot take();

 private:
  index::Snapshot snapshot_;
  std::exception_ptr failure_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

}  // namespace whyvec::engine
