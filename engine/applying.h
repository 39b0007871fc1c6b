#pragma once

#include <cstdint>

#include "compute/job.h"
#include "engine/changes.h"
#include "index/snapshot.h"
#include "storage/database.h"

namespace whyvec::engine {

// Whether the changes so outweigh the store that its cells would not suit them.
bool needs_new_cells(const Changes& changes, const index::Snapshot& snapshot);

// Writes the changes with their codes and pairs, and indexes them in a snapshot that is not shared yet: as a segment
// in memory, or with a `file` number as part of a whole new index.
void apply(const Changes& changes, index::Snapshot& snapshot, storage::Transaction& transaction, std::uint64_t file,
           const compute::Job& job);

}  // namespace whyvec::engine
