#pragma once

#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// As Store::search_concepts(). It reads the concepts' posting lists, and is exact.
SearchResult search_concepts(const index::Snapshot& snapshot, const SearchOptions& options);

}  // namespace whyvec::query
