#include "engine/background_merge.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cassert>
#include <chrono>
#include <utility>

#include "indexing/merging.h"

namespace whyvec::engine {

BackgroundMerge::BackgroundMerge(index::Snapshot snapshot, std::size_t first, std::unique_ptr<storage::View> view,
                                 std::uint64_t file, int threads, std::function<bool()> offer)
    : snapshot_(std::move(snapshot)),
      thread_([this, first, file, threads, records = std::move(view),
               done = std::move(offer)](const std::stop_token& stop) mutable {
        ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 10);  // On Linux, only this thread.
        try {
          indexing::merge_into_files(snapshot_, first, *records, file,
                                     compute::Job(threads, [&](auto...) { return !stop.stop_requested(); }));
        } catch (...) {
          failure_ = std::current_exception();
        }
        records.reset();
        ended_ = true;
        ended_.notify_all();
        while (!stop.stop_requested() && !done()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }) {}

index::Snapshot BackgroundMerge::take() {
  assert(ended_);
  index::Snapshot merged = std::move(snapshot_);
  if (failure_) std::rethrow_exception(failure_);
  return merged;
}

}  // namespace whyvec::engine
