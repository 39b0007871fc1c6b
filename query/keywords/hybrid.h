// Ranks by the sum of the vector's score and the keywords'.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "index/vector_index.h"
#include "query/keywords/keyword_query.h"
#include "query/search/ranking.h"

namespace whyvec::query {

// Returns the factor of BM25 in a hybrid score. An item that has each word once gains three standard deviations of the
// query's vector scores, so the balance is the same under every model and metric.
double keyword_scale(const index::VectorIndex& index, std::span<const float> query, const KeywordQuery& keywords);

// The score of a row among `matches`, which are in ascending order of rows, or else 0.
float score_among(std::span<const Scored> matches, index::Row row);

// Returns the best k rows by the sum of both scores. `nearest` are the best by the vector, best first: at least k of
// them, or else all. `matches` have their keyword scores, already scaled. score_of() gives a row's vector score.
std::vector<Scored> fuse(const index::VectorIndex& index, std::span<const Scored> nearest,
                         std::span<const Scored> matches, std::size_t k,
                         const std::function<float(index::Row)>& score_of);

}  // namespace whyvec::query
