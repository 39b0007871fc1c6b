#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "index/vector_index.h"
#include "query/search/ranking.h"
#include "whyvec/results.h"

namespace whyvec::query {

// A query among the cells, where index/cells.h defines its closeness to items. The index and the query must outlive
// it.
class PlacedQuery {
 public:
  // Writes the query's point, which has the geometry's width.
  PlacedQuery(const index::VectorIndex& index, std::span<const float> query, std::span<float> point);

  float squared_length() const { return squared_length_; }  // Of the point.
  float closeness_of(float score) const;

  // The best k, scored in float32. Each of the `candidates` comes with the most that its closeness may be.
  std::vector<Scored> rescore(std::span<Scored> candidates, std::size_t k, Plan& plan) const;

 private:
  const index::VectorIndex& index_;
  std::span<const float> query_;
  float factor_;
  float squared_length_;
  float along_centre_;  // The scaled query's product with the centre.
};

}  // namespace whyvec::query
