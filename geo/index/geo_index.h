// The geographic index is a second vector index over the same items. Its vectors are the items' points in the
// geographic subspace, so a search for a place is an ordinary search of it.
#pragma once

#include "compute/job.h"
#include "index/snapshot.h"

namespace whyvec::index {

// The points of up to `count` places that users may search for: items' locations, and others that the model covers.
compute::Matrix likely_queries(const Snapshot& snapshot, std::size_t count, std::uint64_t seed);

// These give the last segment its geographic codes and its part of the index. The snapshot must have a geographic
// model.
void add_geo_segment(Snapshot& snapshot, const storage::View& view, const Address& address, const compute::Job& job);
void load_geo_segment(Snapshot& snapshot, const Address& address);

// The index has no pairs, and lives as long as `snapshot`.
const VectorIndex& geo_index_of(const Snapshot& snapshot);

// A copy of the index, for a snapshot that may still change.
VectorIndex assemble_geo_index(const Snapshot& snapshot);

}  // namespace whyvec::index
