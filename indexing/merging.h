// Every write adds a segment in memory. Merges keep their number small by reindexing the last few as one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/database.h"

namespace whyvec::indexing {

// Merges the last in-memory segments, if there are enough of similar size.
void merge_in_memory(index::Snapshot& snapshot, const storage::View& view, const compute::Job& job);

// Returns the first of the segments that are due to be merged into files.
std::optional<std::size_t> due_merge(const index::Snapshot& snapshot);

// Replaces the segments from `first` on with one in files of this number. A merge from 0 builds new cells and
// calibrates if the old cells no longer fit the items, and else only checks the recall.
void merge_into_files(index::Snapshot& snapshot, std::size_t first, const storage::View& view, std::uint64_t file,
                      const compute::Job& job);

// Replaces all segments and the cells, from the records alone. File number 0 keeps them in memory.
void index_anew(index::Snapshot& snapshot, const storage::View& view, std::uint64_t file, const compute::Job& job);

// Lists the snapshot's files in its manifest.
void list_segments(index::Snapshot& snapshot);

}  // namespace whyvec::indexing
