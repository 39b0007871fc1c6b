// Loads snapshots from a store's records and index files.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "compute/fork.h"
#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/database.h"
#include "storage/folder.h"

namespace whyvec::engine {

using SharedSnapshot = std::shared_ptr<const index::Snapshot>;

// Holds the current snapshot, which each query starts from.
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
  mutable compute::ForkSafeMutex mutex_;
  SharedSnapshot snapshot_;
};

// Loads the manifest and the spaces, but no segments. Reuses what it can of `known`, an earlier snapshot or null.
index::Snapshot load_records(const storage::Generation& generation, const storage::View& view,
                             const index::Snapshot* known);

// If the background differs from the unpublished snapshot's, writes it and makes readers load it again.
void set_background(index::Snapshot& snapshot, storage::Background background, storage::Sink& sink);

// Adds the last segment's field names to the background's history, through set_background().
void remember_fields(index::Snapshot& snapshot, storage::Sink& sink);

// Maps the segments that the manifest lists, and indexes later writes in memory. Throws index::Damage.
void load_index(index::Snapshot& snapshot, const storage::View& view, const index::Snapshot* known,
                const compute::Job& job);

// Throws kCorruption if the log has lost writes that were acknowledged before it was read.
void check_log(const index::Snapshot& snapshot, std::optional<std::uint64_t> acknowledged);

// A snapshot, with the view of the records that it was loaded from.
struct Reading {
  SharedSnapshot snapshot;
  std::unique_ptr<storage::View> view;
};

// Where a reader's index comes from. An index in an earlier version's layout is always rebuilt in memory.
enum class IndexFrom : std::uint8_t {
  kNowhere,                // The snapshot has no segments.
  kFiles,                  // Damage is an error.
  kFilesOrRecords,         // If the files cannot be opened, the index is rebuilt in memory.
  kCheckedFilesOrRecords,  // Likewise if any byte of them is damaged.
};

// Safe to call while a writer or a rebuild is running.
Reading read_store(const storage::StoreFolder& folder, const compute::Job& job, const index::Snapshot* known = nullptr,
                   IndexFrom source = IndexFrom::kFiles);

// Whether the store has changed since `snapshot`.
bool is_stale(const storage::StoreFolder& folder, const index::Snapshot& snapshot);

}  // namespace whyvec::engine
