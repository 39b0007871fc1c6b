#pragma once

#include "compute/job.h"
#include "index/snapshot.h"
#include "indexing/recall_check.h"

namespace whyvec::indexing {

// Fits the stop rule to searches that go on far past their last hit, and sets its limits so that the hardest of several
// workloads still reaches each recall target. Then checks it against exact searches, and tightens it until they agree.
// Saves it, and that of the geographic index, with the first segment, and returns what the check measured last.
Recall calibrate(index::Snapshot& snapshot, const compute::Job& job);

}  // namespace whyvec::indexing
