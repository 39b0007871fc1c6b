#include "query/search/exact.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compute/linear_algebra.h"

namespace whyvec::query {
namespace {

using index::Row;

template <class Visit>
void for_each_match(const Selection& selection, Plan& plan, const Visit& visit) {
  plan.strategy = Plan::Strategy::kExact;
  plan.most_matches = selection.most();
  const index::VectorIndex& index = selection.index();
  std::vector<Row> rows = selection.rows();
  if (rows.size() > index.rows() / 8) {  // The vectors lie in the order of their sequence numbers.
    index::Bits selected(index.rows());
    for (const Row row : rows) selected.set(row);
    rows.clear();
    for (const index::Segment& segment : index.segments) {
      for (const Row row : segment.rows->by_sequence().all()) {
        if (selected.test(segment.first_row + row)) rows.push_back(segment.first_row + row);
      }
    }
  }
  constexpr std::size_t kAhead = 2;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) index.prefetch_vector(rows[i + kAhead]);
    visit(rows[i], index.vector(rows[i]));
  }
  plan.rows_rescored += rows.size();
}

// Scores rows in tiles. The matrix product rounds differently from ExactScore, so it only prefilters, with a margin.
class Tile {
 public:
  Tile(const index::VectorIndex& index, compute::MatrixView queries, std::size_t k)
      : metric_(index.metric()),
        queries_(queries),
        vectors_(kRows, queries.columns),
        products_(queries.rows, kRows),
        best_(queries.rows, BestRows(k, {&index})) {}

  void add(Row row, std::span<const float> vector) {
    std::ranges::copy(vector, vectors_[rows_.size()].begin());
    lengths_.push_back(std::sqrt(compute::dot(vector, vector)));
    rows_.push_back(row);
    if (rows_.size() == kRows) score();
  }

  std::vector<std::vector<Scored>> finish() && {
    score();
    std::vector<std::vector<Scored>> hits;
    hits.reserve(best_.size());
    for (BestRows& best : best_) hits.push_back(std::move(best).sorted());
    return hits;
  }

 private:
  static constexpr std::size_t kRows = 256;

  // The product that a row of this length needs to reach `score`.
  float needed(float score, float query_length, float length) const {
    const float rounding = product_rounding(queries_.columns);
    if (metric_ == Metric::kCosine) return (score - rounding) * query_length * length;
    if (metric_ == Metric::kDot) return score - rounding * query_length * length;
    return ((1 - rounding) * (query_length * query_length + length * length) - (1 + rounding) * score * score) / 2;
  }

  void score() {
    compute::multiply_transposed(queries_, vectors_.view(), products_.values().data());
    for (std::size_t q = 0; q < queries_.rows; ++q) {
      const ExactScore exact(metric_, queries_[q]);
      const float query_length = std::sqrt(compute::dot(queries_[q], queries_[q]));
      BestRows& best = best_[q];
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        if (best.full() && products_[q][i] < needed(best.last().score, query_length, lengths_[i])) [[likely]]
          continue;
        best.offer({exact(vectors_[i]), rows_[i]});
      }
    }
    rows_.clear();
    lengths_.clear();
  }

  Metric metric_;
  compute::MatrixView queries_;
  compute::Matrix vectors_;
  compute::Matrix products_;
  std::vector<Row> rows_;
  std::vector<float> lengths_;
  std::vector<BestRows> best_;
};

}  // namespace

std::vector<Scored> nearest_exactly(const Selection& selection, std::span<const float> query, std::size_t k,
                                    Plan& plan) {
  const ExactScore exact(selection.index().metric(), query);
  BestRows best(k, {&selection.index()});
  for_each_match(selection, plan, [&](Row row, std::span<const float> vector) { best.offer({exact(vector), row}); });
  return std::move(best).sorted();
}

std::vector<std::vector<Scored>> nearest_exactly(const Selection& selection, compute::MatrixView queries, std::size_t k,
                                                 Plan& plan) {
  Tile tile(selection.index(), queries, k);
  for_each_match(selection, plan, [&](Row row, std::span<const float> vector) { tile.add(row, vector); });
  return std::move(tile).finish();
}

}  // namespace whyvec::query
