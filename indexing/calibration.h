#pragma once

#include <functional>

#include "compute/job.h"
#include "index/snapshot.h"
#include "indexing/recall_check.h"

namespace whyvec::indexing {

// Fits the stop rule to searches that continue far past their last hit, and sets its limits so that the hardest
// workload still reaches each recall target. Then tightens it until it reaches the target against exact searches. Saves
// this rule and the geographic index's with the first segment, and returns the last measured recall.
//
// Finding pairs needs a stop rule, and searches that follow pairs need a rule of their own. So if the segment has no
// pairs yet, `add_pairs` must add them. It is called between the two calibrations.
Recall calibrate(index::Snapshot& snapshot, const compute::Job& job, const std::function<void()>& add_pairs = {});

// Like calibrate(), after a merge that has kept the cells. It only checks and tightens their earlier rule, unless the
// store has outgrown that.
void keep_calibration(index::Snapshot& snapshot, const index::StopRule& earlier, const compute::Job& job);

}  // namespace whyvec::indexing
