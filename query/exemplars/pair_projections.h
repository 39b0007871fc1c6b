#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/sparse.h"
#include "index/snapshot.h"

namespace whyvec::query {

struct ProposedPairs {
  std::vector<std::vector<index::PairNumber>> by_segment;  // They may be dead.
  float rest = -1;                                         // No other pair's projection agrees by more.

  // Whether any other pair is unlikely to agree by `threshold`.
  bool cover(float threshold) const;
};

// For each explanation vector, the pairs from which `k` exemplars can be chosen. FAISS finds them on the job's GPU,
// among random projections of the stored vectors. Empty where k is too large for that.
std::vector<ProposedPairs> propose_pairs(const index::Snapshot& snapshot,
                                         std::span<const compute::SparseVector> explanations, std::size_t k,
                                         const compute::Job& job);

}  // namespace whyvec::query
