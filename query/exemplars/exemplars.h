#pragma once

#include <span>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "query/exemplars/shortlist.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// `out` has a list for each pair.
void exemplars(const index::Snapshot& snapshot, std::span<const IdPair> pairs, const ExemplarOptions& options,
               const compute::Job& job, std::span<std::vector<Exemplar>> out, const Taken& taken = {});

}  // namespace whyvec::query
