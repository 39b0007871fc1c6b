#pragma once

#include "compute/job.h"
#include "index/snapshot.h"
#include "indexing/recall_check.h"

namespace whyvec::indexing {

// Fits the stop rule to searches that continue far past their last hit, and sets its limits so that the hardest
// workload still reaches each recall target. Then tightens it until it reaches the target against exact searches. Saves
// this rule and the geographic index's with the first segment, and returns the last measured recall.
Recall calibrate(index::Snapshot& snapshot, const compute::Job& job);

}  // namespace whyvec::indexing
