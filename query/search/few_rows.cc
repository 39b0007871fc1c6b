#include "query/search/few_rows.h"

#include <algorithm>

#include "compute/quantisation/sq4.h"
#include "compute/select.h"
#include "query/search/placed_query.h"

namespace whyvec::query {
namespace {

using index::Row;

// Bounds on the rows' closeness to a query, from their SQ4 codes.
class RowBounds {
 public:
  // Writes the bounds of `all`, which are in rising order, to the same positions of `upper` and `lower`.
  void compute(const index::VectorIndex& index, std::span<const Row> all, const compute::Sq4Query& query,
               const QueryTerms& terms) {
    upper.resize(all.size());
    lower.resize(all.size());
    std::size_t done = 0;
    for (const index::Segment& segment : index.segments) {
      const auto end = std::ranges::lower_bound(all, segment.first_row + segment.rows->size());
      rows_.assign(all.begin() + static_cast<std::ptrdiff_t>(done), end);
      for (Row& row : rows_) row -= segment.first_row;
      find_cells(*segment.rows);
      score_cells(*index.cells, query, terms);
      const compute::Sq4Rows quantised = segment.rows->quantised();
      query.score(quantised, rows_, upper.data() + done);
      for (std::size_t i = 0; i < rows_.size(); ++i, ++done) {
        const float estimate = upper[done] + products_[positions_[i]];
        const float error = margins_[positions_[i]].of_row(quantised.factors[rows_[i]].step);
        upper[done] = estimate + error;
        lower[done] = estimate - error;
      }
    }
  }

  std::vector<float> upper;
  std::vector<float> lower;

 private:
  // Lists the distinct blocks of rows_ in cells_, and then replaces them with their cells.
  void find_cells(const index::Rows& rows) {
    cells_.resize(rows_.size());
    positions_.resize(rows_.size());
    for (const Row row : rows_) rows.prefetch_block_of(row);
    std::uint32_t position = ~0U;
    std::uint32_t last = ~0U;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::uint32_t block = rows.block_of(rows_[i]).number;
      positions_[i] = position += static_cast<std::uint32_t>(std::exchange(last, block) != block);
      cells_[position] = block;
    }
    cells_.resize(position + 1U);
    for (std::uint32_t& block : cells_) {
      rows.check_quantised(rows.block(block));
      block = rows.cell_of_block(block);
    }
  }

  void score_cells(const index::Cells& cells, const compute::Sq4Query& query, const QueryTerms& terms) {
    products_.resize(cells_.size());
    query.score(cells.centroids(), cells_, products_.data());
    margins_.clear();
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const CellTerms cell{products_[i], cells.lift(cells_[i]), cells.squared_length(cells_[i])};
      products_[i] = cell.product();
      margins_.emplace_back(terms, cell);
    }
  }

  std::vector<Row> rows_;                 // Of one segment.
  std::vector<std::uint32_t> positions_;  // For each of those, in the next three.
  std::vector<std::uint32_t> cells_;
  std::vector<float> products_;  // Of the query and the centroid.
  std::vector<Margin> margins_;
};

}  // namespace

std::vector<Scored> nearest_among(const index::VectorIndex& index, std::span<const Row> rows,
                                  std::span<const float> query, std::size_t k, float margin, Plan& plan) {
  thread_local std::vector<float> point;
  thread_local RowBounds bounds;
  thread_local std::vector<std::uint32_t> positions;
  thread_local std::vector<Scored> candidates;
  if (rows.empty()) return {};
  point.resize(index.cells->geometry().width());
  const PlacedQuery placed(index, query, point);
  const compute::Sq4Query quantised(point);
  bounds.compute(index, rows, quantised,
                 {placed.squared_length(), quantised.step(), static_cast<float>(point.size()), margin});
  compute::select_largest(bounds.lower, k, compute::kNoScore, 0, positions);
  const float floor = positions.size() < k ? compute::kNoScore : bounds.lower[positions[k - 1]];
  compute::select_above(bounds.upper, std::nextafter(floor, compute::kNoScore), positions);
  candidates.clear();
  for (const std::uint32_t i : positions) candidates.push_back({bounds.upper[i], rows[i]});
  plan.rows_scanned += rows.size();
  return placed.rescore(candidates, k, plan);
}

}  // namespace whyvec::query
