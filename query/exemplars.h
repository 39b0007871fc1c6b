#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

std::vector<Exemplar> exemplars(const index::Snapshot& snapshot, index::Row a, index::Row b,
                                const ExemplarOptions& options, const compute::Job& job);

}  // namespace whyvec::query
