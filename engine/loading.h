// From records and index files to a snapshot.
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
  mutable compute::ForkSafeMutex mutex_;
  SharedSnapshot snapshot_;
};

// Manifest and spaces, with no segments yet. Takes what it can from `known`, an earlier snapshot or null.
index::Snapshot load_records(const storage::Generation& generation, const storage::View& view,
                             const index::Snapshot* known);

// For a snapshot that is not shared yet. If the background differs, writes it and tells readers to load it again.
void set_background(index::Snapshot& snapshot, storage::Background background, storage::Sink& sink);

// Likewise adds the fields of the last segment to its history.
void remember_fields(index::Snapshot& snapshot, storage::Sink& sink);

// Maps the segments that the manifest list, and indexes later writes in memory. Throws index::Damage.
void load_index(index::Snapshot& snapshot, const storage::View& view, const index::Snapshot* known,
                const compute::Job& job);

// Throws kCorruption if the log has lost writes that were acknowledged before it was read.
void check_log(const index::Snapshot& snapshot, std::optional<std::uint64_t> acknowledged);

// A reader's state of a store, with the records that it came from.
struct Reading {
  SharedSnapshot snapshot;
  std::unique_ptr<storage::View> view;
};

// Where a reader's index comes from. One that an earlier version laid out is always made anew in memory.
enum class IndexFrom : std::uint8_t {
  kNowhere,                // The snapshot has no segments.
  kFiles,                  // Damage is an error.
  kFilesOrRecords,         // If the files cannot be opened, it is made in memory.
  kCheckedFilesOrRecords,  // Likewise if any byte of them is damaged.
};

// Works beside a writer and a rebuild.
Reading read_store(const storage::StoreFolder& folder, const compute::Job& job, const index::Snapshot* known = nullptr,
                   IndexFrom source = IndexFrom::kFiles);

// Whether the store has changed since `snapshot`.
bool is_stale(const storage::StoreFolder& folder, const index::Snapshot& snapshot);

}  // namespace whyvec::engine
