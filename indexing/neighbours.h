#pragma once

#include <span>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"

namespace whyvec::indexing {

// Returns the neighbours to pair each of the sorted `rows` with, nearest first: [rows, pairs per item], padded with
// kNoRow. Sameness excludes duplicates of the row and of each other, so a row with thousands of them may get fewer.
std::vector<index::Row> neighbours(const index::Snapshot& snapshot, std::span<const index::Row> rows,
                                   const compute::Job& job);

}  // namespace whyvec::indexing
