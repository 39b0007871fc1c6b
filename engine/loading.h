// From records and index files to a snapshot.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/database.h"
#include "storage/folder.h"

namespace whyvec::engine {

using SharedSnapshot = std::shared_ptr<const index::Snapshot>;

// The snapshot that queries start from.
class Published {
 public:
  SharedSnapshot get() const {
    const std::scoped_lock lock(mutex_);
    return snapshot_;
  }

  void set(SharedSnapshot snapshot) {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(snapshot);  // The old one is released after the lock.
  }

 private:
  mutable std::mutex mutex_;
  SharedSnapshot snapshot_;
};

// Settings and spaces, with no segments yet. Takes what it can from `known`, an earlier snapshot or null.
index::Snapshot load_records(const storage::Generation& generation, const storage::View& view,
                             const index::Snapshot* known);

// Maps the segments that the settings list, and indexes later writes in memory. Throws index::Damage.
void load_index(index::Snapshot& snapshot, const storage::View& view, const index::Snapshot* known,
                const compute::Job& job);

// Throws kCorruption if the log has lost writes that were acknowledged before it was read.
void check_log(const index::Snapshot& snapshot, std::optional<std::uint64_t> acknowledged);

// A reader's state of a store, with the records that it came from.
struct Reading {
  SharedSnapshot snapshot;
  std::unique_ptr<storage::View> view;
};

// Works beside a writer and a rebuild. Without `with_index`, the snapshot has no segments.
Reading read_store(const storage::StoreFolder& folder, const compute::Job& job, const index::Snapshot* known = nullptr,
                   bool with_index = true);

// Whether the store has changed since `snapshot`.
bool is_stale(const storage::StoreFolder& folder, const index::Snapshot& snapshot);

}  // namespace whyvec::engine
