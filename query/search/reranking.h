// Queries on vectors that are in no store. They read only a snapshot's concepts.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "query/search/steering.h"
#include "whyvec/results.h"

namespace whyvec::query {

Code code_of(const index::Snapshot& snapshot, std::span<const float> vector);

std::vector<bool> passing(const index::Snapshot& snapshot, compute::MatrixView vectors, std::string_view filter);

// If mean_of() returns NaN, the mean over `vectors` is used instead.
SearchResult rerank(const index::Snapshot& snapshot, std::span<const float> query, compute::MatrixView vectors,
                    std::span<const std::string> ids, const SearchOptions& options, const MeanOf& mean_of);

}  // namespace whyvec::query
