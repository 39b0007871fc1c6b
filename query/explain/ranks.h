#pragma once

#include <optional>
#include <span>

#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// As Store::explain_query(). In a search by id, `self` is the query's row.
QueryExplanation explain_rank(const index::Snapshot& snapshot, std::span<const float> vector,
                              std::optional<index::Row> self, index::Row row, const SearchOptions& options);

}  // namespace whyvec::query
