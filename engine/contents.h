// A snapshot's contents, in the public types.
#pragma once

#include <memory>
#include <vector>

#include "engine/loading.h"
#include "whyvec/item.h"
#include "whyvec/results.h"

namespace whyvec::engine {

Item item_at(const index::Snapshot& snapshot, index::Row row);

// The live items, in order of sequence number.
std::unique_ptr<ItemSource> items_of(SharedSnapshot snapshot);

// The live user pairs if `own` is set, and otherwise the live neighbour pairs.
std::vector<IdPair> pairs_of(const index::Snapshot& snapshot, bool own);

Info info_of(const index::Snapshot& snapshot);

double variance_explained(double error, double variance);

}  // namespace whyvec::engine
