#pragma once

#include <span>
#include <vector>

#include "index/vector_index.h"
#include "query/search/ranking.h"
#include "whyvec/results.h"

namespace whyvec::query {

// Returns the k nearest of a few thousand rows at most, which are in rising order. It is faster than a Scan of them,
// since it neither ranks cells nor branches on a row. `margin` is as in QueryTerms.
std::vector<Scored> nearest_among(const index::VectorIndex& index, std::span<const index::Row> rows,
                                  std::span<const float> query, std::size_t k, float margin, Plan& plan);

}  // namespace whyvec::query
