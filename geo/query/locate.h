#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/geo.h"

namespace whyvec::query {

// The gallery of the live items' places. It is built on first use, and lives as long as the snapshot.
const concepts::geo::Gallery& own_places(const index::Snapshot& snapshot, const compute::Job& job);

std::vector<Guesses> locate(const concepts::geo::Subspace& subspace, const concepts::geo::Gallery& gallery, bool is_own,
                            compute::MatrixView vectors, const LocateOptions& options, const compute::Job& job);

}  // namespace whyvec::query
