#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// As Store::duplicates(). In the order of their ids, each item that is in no group yet takes all its free copies. So
// every member is a copy of the first, and a chain of small differences does not join unlike items.
std::vector<DuplicateGroup> find_duplicates(const index::Snapshot& snapshot, const DuplicateOptions& options,
                                            const compute::Job& job);

}  // namespace whyvec::query
