#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compute/quantisation/binary_codes.h"
#include "compute/quantisation/sq4.h"
#include "index/stop_rule.h"
#include "query/filter/selection.h"
#include "query/search/placed_query.h"
#include "query/search/ranking.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// One approximate search. It scores the selected rows on their quantised codes, cell by cell, with error margins, and
// then rescores in float32 all rows that may be among the best k. A thread can run only one Scan at a time.
class Scan {
 public:
  struct Options {
    std::size_t k = 10;
    float margin = 0;                      // As in QueryTerms.
    std::size_t most_rows = kAll;          // To scan. Less than all gives up the recall target.
    std::span<const std::uint32_t> cells;  // As in Request.
    bool follows_pairs = false;            // After each few cells, also score the neighbours of the best rows.
  };

  Scan(const Selection& selection, std::span<const float> query, const Options& options);

  // Visits the next few cells, nearest first. Returns false once none is left.
  bool visit_nearest();

  // Scans the rows written since calibration, if new_rows_lead(). Call it after the stop rule has stopped the search.
  void visit_new_rows_if_due();

  // Visits all cells in no order, as an alternative to visit_nearest().
  void visit_all();

  // Whether k rows have been seen. features() requires this.
  bool has_k() const { return surest_.full(); }
  index::StopRule::Features features() const;

  // The number of cells that had been visited when the latest of the current best rows was found.
  std::size_t latest_find() const;

  std::vector<Scored> finish();
  const Plan& plan() const { return plan_; }

 private:
  struct Run {
    index::Block block;
    std::uint32_t cell = 0;  // A position among the candidate cells.
    std::uint32_t visit = 0;
    std::uint32_t end = 0;  // The end of its selected rows in Scratch::waiting.
  };
  struct Scratch {
    std::vector<float> point;
    std::vector<std::uint32_t> cells;  // The candidates.
    std::vector<float> keys;           // For each candidate in `order`.
    std::vector<float> unordered;      // Estimates of the others' keys.
    std::vector<std::uint32_t> order;  // Positions among the candidates, nearest first.
    std::vector<std::uint32_t> more;
    std::vector<float> pool_keys;
    std::vector<index::Row> waiting;
    std::vector<Run> runs;
    std::array<float, index::kBlockRows + compute::kTileRows> bounds{};
    std::vector<float> estimates;
    std::vector<Scored> candidates;     // Rows to rescore, with upper bounds on their scores.
    std::vector<std::uint8_t> visited;  // For each cell.
    std::vector<index::Row> followed;
    std::vector<index::Row> neighbours;  // All that have been listed outside the visited cells.
    std::vector<index::Row> listed;
    index::Bits is_neighbour;  // Marks `neighbours`.
  };

  static Scratch& cleared_scratch(const index::VectorIndex& index);
  const compute::BinaryQuery& binary_query();
  bool pools_cells() const;
  void estimate_keys();
  void order_at_least(std::size_t count);
  void find_keys(std::span<const std::uint32_t> positions);
  void visit(std::span<const std::uint32_t> positions, std::size_t count, std::size_t first_segment = 0);
  void visit_blocks(std::size_t segment, std::size_t count);
  std::size_t list(std::size_t segment, std::span<const Run> runs, index::Row* out);
  void prefilter(const index::Rows& rows, std::span<const Run> runs, index::Mask& mask);
  void score_waiting(const index::Segment& segment, std::span<const Run> runs);
  void offer(float estimate, float error, index::Row row, std::uint32_t visit, float& floor);
  void follow_pairs();
  float floor_to_follow() const;
  bool list_neighbours();
  std::span<index::Row> keep_new(const index::Segment& segment, std::span<index::Row> rows);
  void score_neighbours(const index::Segment& segment, std::span<index::Row> rows);
  CellTerms terms_of(std::uint32_t position) const;

  const Selection& selection_;
  const index::VectorIndex& index_;
  const index::Cells& cells_;
  Options options_;
  Scratch& scratch_;
  PlacedQuery placed_;
  compute::Sq4Query quantised_;
  std::optional<compute::BinaryQuery> binary_query_;  // Built on first use.
  QueryTerms terms_;
  TopK<Scored, Higher> surest_;  // The best rows, by the lower bounds on their scores.
  Plan plan_;
  std::size_t candidates_seen_ = 0;  // By follow_pairs().
  std::size_t selected_neighbours_ = 0;
};

}  // namespace whyvec::query
