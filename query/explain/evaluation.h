#pragma once

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// Leaves Evaluation::variance_explained unset.
Evaluation evaluate(const index::Snapshot& snapshot, const EvaluationOptions& options, const compute::Job& job);

}  // namespace whyvec::query
