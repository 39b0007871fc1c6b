// Every write adds a segment in memory. Merges keep their number small: a merge indexes the last few ranges anew, as
// one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/database.h"

namespace whyvec::indexing {

// Merges the last segments in memory, if enough of one size have gathered.
void merge_in_memory(index::Snapshot& snapshot, const storage::View& view, const compute::Job& job);

// The first of the segments that are due to be merged into files. From 0, the merge makes new cells.
std::optional<std::size_t> due_merge(const index::Snapshot& snapshot);

// Replaces the segments from `first` on with one in files of this number, or in memory for 0.
void merge_into_files(index::Snapshot& snapshot, std::size_t first, const storage::View& view, std::uint64_t file,
                      const compute::Job& job);

// Lists the snapshot's files in its manifest.
void list_segments(index::Snapshot& snapshot);

}  // namespace whyvec::indexing
