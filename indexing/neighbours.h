#pragma once

#include <span>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"

namespace whyvec::indexing {

// The items that each of `rows`, which rise, is to be paired with, nearest first: [rows, pairs an item], padded with
// kNoRow. None is the same as it, or as another, by Sameness. An item amid thousands of copies may get fewer.
std::vector<index::Row> neighbours(const index::Snapshot& snapshot, std::span<const index::Row> rows,
                                   const compute::Job& job);

}  // namespace whyvec::indexing
