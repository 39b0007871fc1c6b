#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "index/vector_index.h"
#include "query/search/ranking.h"
#include "whyvec/results.h"

namespace whyvec::query {

// A query transformed into the space of the cells (see index/cells.h). The index and the query must outlive it.
class PlacedQuery {
 public:
  // Writes the query's point, which has the geometry's width.
  PlacedQuery(const index::VectorIndex& index, std::span<const float> query, std::span<float> point);

  float squared_length() const { return squared_length_; }  // Of the point.
  float closeness_of(float score) const;

  // Returns the best k, scored in float32. Each candidate's score must be an upper bound on its closeness.
  std::vector<Scored> rescore(std::span<Scored> candidates, std::size_t k, Plan& plan) const;

 private:
  const index::VectorIndex& index_;
  std::span<const float> query_;
  float factor_;
  float squared_length_;
  float along_centre_;  // The scaled query's product with the centre.
};

}  // namespace whyvec::query
