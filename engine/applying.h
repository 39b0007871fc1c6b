#pragma once

#include <cstdint>

#include "compute/job.h"
#include "engine/changes.h"
#include "index/snapshot.h"
#include "storage/database.h"

namespace whyvec::engine {

// Whether the changes add so many vectors that the store's cells should be trained again.
bool needs_new_cells(const Changes& changes, const index::Snapshot& snapshot);

// Writes the changes with their codes and pairs, and indexes them in an unpublished snapshot. If `file` is 0, they
// become a segment in memory. Otherwise the whole index is rebuilt under that file number.
void apply(const Changes& changes, index::Snapshot& snapshot, storage::Transaction& transaction, std::uint64_t file,
           const compute::Job& job);

}  // namespace whyvec::engine
