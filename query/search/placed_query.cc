#include "query/search/placed_query.h"

#include <algorithm>
#include <cmath>

#include "compute/dense.h"

namespace whyvec::query {

PlacedQuery::PlacedQuery(const index::VectorIndex& index, std::span<const float> query, std::span<float> point)
    : index_(index), query_(query), factor_(index.cells->geometry().query_factor(query)) {
  const index::Geometry& geometry = index.cells->geometry();
  geometry.place(query, factor_, point);
  squared_length_ = compute::dot(point, point);
  along_centre_ = factor_ * compute::dot(query, geometry.centre());
}

float PlacedQuery::closeness_of(float score) const {
  const Metric metric = index_.metric();
  if (metric == Metric::kDot) return factor_ * score - along_centre_;
  return squared_length_ / 2 - (metric == Metric::kCosine ? 1 - score : score * score / 2);
}

std::vector<Scored> PlacedQuery::rescore(std::span<Scored> candidates, std::size_t k, Plan& plan) const {
  for (const Scored& candidate : candidates.first(std::min<std::size_t>(candidates.size(), 64))) {
    const index::Segment& segment = index_.segment_of(candidate.row);
    segment.rows->prefetch_offsets(candidate.row - segment.first_row);
  }
  std::ranges::sort(candidates, Higher{});
  const auto prefetch = [&](std::size_t i) {
    if (i < candidates.size()) index_.prefetch_vector(candidates[i].row);
  };
  constexpr std::size_t kAhead = 3;
  for (std::size_t i = 0; i < kAhead; ++i) prefetch(i);
  // Scores and closeness round differently, so allow some slack to keep ties.
  const float rounding = 1e-6F * (std::abs(along_centre_) + squared_length_);
  const ExactScore exact(index_.metric(), query_);
  BestRows best(k, {&index_});
  for (std::size_t i = 0; i < candidates.size(); ++i, ++plan.rows_rescored) {
    const Scored& row = candidates[i];
    if (best.full() && row.score + rounding < closeness_of(best.last().score)) break;
    prefetch(i + kAhead);
    best.offer({exact(index_.vector(row.row)), row.row, row.visit});
  }
  return std::move(best).sorted();
}

}  // namespace whyvec::query
