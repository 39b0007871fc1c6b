// Under a geographic model each segment has a twin: the same items, with their points of the subspace as their
// vectors, in cells of their own. A search for a place is then an ordinary search of the twins.
#pragma once

#include "compute/job.h"
#include "index/snapshot.h"

namespace whyvec::index {

// The points of up to `count` places: those of items, and any that the model knows.
compute::Matrix likely_queries(const Snapshot& snapshot, std::size_t count, std::uint64_t seed);

// These give the last segment its geographic codes and its twin. The snapshot must have a geographic model.
void add_twin(Snapshot& snapshot, const storage::View& view, const Address& address, const compute::Job& job);
void load_twin(Snapshot& snapshot, const Address& address);

// The snapshot whose segments are the twins. It has no pairs, and lives as long as `snapshot`.
const Snapshot& twins_of(const Snapshot& snapshot);

// The same, for a snapshot that may still change.
Snapshot gather_twins(const Snapshot& snapshot);

}  // namespace whyvec::index
