#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/sparse.h"
#include "index/snapshot.h"

namespace whyvec::query {

struct ProposedPairs {
  std::vector<std::vector<index::PairNumber>> by_segment;  // May include removed pairs.
  float rest = -1;                                         // An upper bound on other pairs' projected agreement.

  // Whether the pairs that were not proposed are all unlikely to reach an agreement of `threshold`.
  bool cover(float threshold) const;
};

// Returns candidate pairs for `k` exemplars of each explanation vector. FAISS finds them on the job's GPU, among random
// projections of the stored vectors. The lists are empty if k is too large for FAISS.
std::vector<ProposedPairs> propose_pairs(const index::Snapshot& snapshot,
                                         std::span<const compute::SparseVector> explanations, std::size_t k,
                                         const compute::Job& job);

}  // namespace whyvec::query
