// The GPU version of Scan, with one warp per query and its filter. It outputs candidates, which the host rescores.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "compute/gpu/warp.h"
#include "compute/quantisation/sq4.h"
#include "index/bits.h"
#include "index/stop_rule.h"
#include "query/filter/filter_program.h"
#include "query/search/scan_rules.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

struct ScanKernel {
  static constexpr std::string_view kName = "scan";

  struct Segment {
    index::Row first_row;
    const std::uint32_t* cell_blocks;
    const index::Row* block_starts;
    compute::Sq4Rows quantised;
    const std::uint64_t* dead;  // Null if no row is dead.
    const float* lengths;       // Of the vectors, for exact searches.
  };

  struct Query {
    Plan::Strategy strategy;
    bool filtered;
    index::StopRule::Test stop;
    QueryTerms terms;
    float centring;  // As in Sq4Query.
    float length;    // Of its vector.
    std::uint32_t cells;
    std::uint32_t most_matches;
    std::uint64_t first_step;  // Of its FilterProgram.
    std::uint64_t first_word;
  };

  struct Outcome {
    std::uint32_t first_found;
    std::uint32_t found;
    std::uint32_t cells_visited;
    std::uint32_t rows_scanned;
    std::uint32_t overflowed;  // Non-zero if the candidates exceeded `room`. The other fields are then invalid.
  };

  Metric metric;
  std::uint32_t dimensions;
  std::uint32_t width;
  std::uint32_t cells;
  float radius;
  compute::Sq4Rows centroids;
  const float* squared_lengths;  // Of the centroids.
  const Segment* segments;
  std::uint32_t segment_count;
  std::uint32_t rows;

  std::uint32_t k;
  std::uint32_t room;
  std::size_t most_rows;
  const Query* queries;
  const std::int8_t* bytes;  // [queries, width]
  const float* products;     // [queries, rows], for exact searches.
  const FilterStep* steps;
  const std::uint64_t* words;

  // Scratch, for each query.
  float* keys;             // [cells]
  float* visited_keys;     // [cells]
  std::uint16_t* waiting;  // [kBlockRows]
  Scored* surest;          // [k]
  Scored* candidates;      // [room]

  Outcome* outcomes;
  Scored* found;  // Has `room` for each query.
  std::uint32_t* found_count;

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t item) const;
};

// One warp's scan. All lanes hold the same state, and only the first accesses the heap.
class WarpScan {
 public:
  WHYVEC_ON_GPU WarpScan(const ScanKernel& kernel, const compute::Warp& warp, std::size_t item)
      : all_(kernel),
        warp_(warp),
        item_(item),
        query_(kernel.queries[item]),
        words_(kernel.words + query_.first_word),
        keys_(kernel.keys + item * kernel.cells),
        waiting_(kernel.waiting + item * index::kBlockRows),
        surest_(kernel.surest + item * kernel.k),
        candidates_(kernel.candidates + item * kernel.room) {}

  WHYVEC_ON_GPU void run() {
    warp_.for_each(all_.k, [&](std::uint32_t i) { surest_[i] = {kNone, 0, 0}; });
    warp_.for_each(all_.cells, [&](std::uint32_t cell) {
      const bool candidate = (words_[all_.segment_count + cell / 64] >> (cell % 64) & 1U) != 0;
      keys_[cell] = candidate ? 0 : kNone;
      if (candidate && !is_exact()) keys_[cell] = estimate_of(all_.centroids, cell);
    });
    warp_.sync();
    if (query_.strategy == Plan::Strategy::kNearestCells) {
      visit_nearest();
    } else {
      for (std::uint32_t cell = 0; cell < all_.cells; ++cell) {
        if (keys_[cell] != kNone) visit(cell);
      }
    }
    prune_candidates();
    std::uint32_t first = warp_.is_first() ? compute::Warp::fetch_add(all_.found_count, candidate_count_) : 0;
    first = warp_.read(first, 0);
    warp_.for_each(candidate_count_, [&](std::uint32_t i) { all_.found[first + i] = candidates_[i]; });
    if (warp_.is_first()) all_.outcomes[item_] = {first, candidate_count_, visited_, scanned_, overflowed_ ? 1U : 0U};
  }

 private:
  static constexpr float kNone = -std::numeric_limits<float>::infinity();

  struct alignas(16) Sixteen {
    std::uint32_t words[4];
  };
  struct Estimate {
    float value;
    float error;
  };

  WHYVEC_ON_GPU bool is_exact() const { return query_.strategy == Plan::Strategy::kExact; }

  WHYVEC_ON_GPU CellTerms terms_of(std::uint32_t cell) const {
    return {keys_[cell], all_.centroids.factors[cell].bias, all_.squared_lengths[cell]};
  }

  // As Sq4Query::score().
  WHYVEC_ON_GPU float estimate_of(const compute::Sq4Rows& rows, std::size_t row) const {
    const auto* sq4 = reinterpret_cast<const Sixteen*>(rows.sq4 + row * all_.width / 2);
    const auto* bytes = reinterpret_cast<const Sixteen*>(all_.bytes + item_ * all_.width);
    int sum = 0;
    for (std::uint32_t line = 0; line < all_.width / 128; ++line) {
      for (std::uint32_t i = 0; i < 4; ++i) {
        const Sixteen both = sq4[4 * line + i];
        const Sixteen low = bytes[8 * line + i];
        const Sixteen high = bytes[8 * line + 4 + i];
        for (std::uint32_t w = 0; w < 4; ++w) {
          sum = compute::Warp::dot_bytes(both.words[w] & 0x0F0F'0F0FU, low.words[w], sum);
          sum = compute::Warp::dot_bytes(both.words[w] >> 4U & 0x0F0F'0F0FU, high.words[w], sum);
        }
      }
    }
    const compute::RowFactors factors = rows.factors[row];
    return (static_cast<float>(sum) - query_.centring) * (factors.step * query_.terms.step) + factors.bias;
  }

  // Estimates a value that is monotonic in the score, from the exact matrix product.
  WHYVEC_ON_GPU Estimate estimate_from_product(const ScanKernel::Segment& segment, index::Row row) const {
    const float product = all_.products[item_ * all_.rows + segment.first_row + row];
    const float length = segment.lengths[row];
    const float rounding = product_rounding(all_.dimensions);
    if (all_.metric == Metric::kCosine) return {product / length, rounding * query_.length};
    if (all_.metric == Metric::kDot) return {product, rounding * query_.length * length};
    return {product - length * length / 2, rounding * (query_.length * query_.length + length * length)};
  }

  WHYVEC_ON_GPU void visit_nearest() {
    float* visited_keys = all_.visited_keys + item_ * all_.cells;
    compute::Descending order(warp_, all_.cells, kNone, [this](std::uint32_t cell) { return keys_[cell]; });
    const std::uint32_t first = order.next();
    for (std::uint32_t next = first; next != order.kEnd;) {
      for (std::size_t n = cells_to_visit(query_.filtered, visited_); n > 0 && next != order.kEnd; --n) {
        if (warp_.is_first()) visited_keys[visited_] = keys_[next];
        visit(next);
        next = order.next();
      }
      if (next == order.kEnd || overflowed_ || scanned_ >= all_.most_rows) return;
      const bool stops = warp_.is_first() && floor_ != kNone &&
                         query_.stop.stops(features_of({query_.terms, all_.radius, terms_of(first), terms_of(next),
                                                        visited_keys[visited_ / 2], query_.cells, visited_,
                                                        query_.most_matches, scanned_, surest_, all_.k}));
      if (warp_.ballot(stops) == 0) continue;
      const bool due = warp_.is_first() && all_.segment_count > 1 && all_.most_rows == kAll &&
                       new_rows_lead(surest_, all_.k, all_.segments[1].first_row, all_.rows);
      if (warp_.ballot(due) == 0) return;
      for (; next != order.kEnd; next = order.next()) visit(next, 1);
    }
  }

  WHYVEC_ON_GPU void visit(std::uint32_t cell, std::uint32_t first_segment = 0) {
    for (std::uint32_t s = first_segment; s < all_.segment_count; ++s) {
      const ScanKernel::Segment& segment = all_.segments[s];
      const auto first_step = static_cast<std::int32_t>(words_[s]);
      if (first_step == FilterStep::kFail) continue;
      for (std::uint32_t number = segment.cell_blocks[cell]; number < segment.cell_blocks[cell + 1]; ++number) {
        if (overflowed_ || scanned_ >= all_.most_rows) break;
        const index::Row first = segment.block_starts[number];
        const index::Block block{number, first, segment.block_starts[number + 1] - first};
        score_waiting(segment, cell, first, list_matches(segment, first_step, block));
      }
    }
    ++visited_;
  }

  WHYVEC_ON_GPU bool passes(std::int32_t next, const index::Block& block, std::uint32_t slot) const {
    while (next >= 0) {
      const FilterStep& step = all_.steps[query_.first_step + static_cast<std::size_t>(next)];
      next = step.holds(words_, block, slot) ? step.if_true : step.if_false;
    }
    return next == FilterStep::kPass;
  }

  // Compacts the matches first, so that every lane has a row to score.
  WHYVEC_ON_GPU std::uint32_t list_matches(const ScanKernel::Segment& segment, std::int32_t first_step,
                                           const index::Block& block) {
    std::uint32_t count = 0;
    for (std::uint32_t first = 0; first < block.rows; first += warp_.lanes()) {
      const std::uint32_t slot = first + warp_.lane();
      const index::Row row = block.first + slot;
      const bool matches = slot < block.rows &&
                           (segment.dead == nullptr || (segment.dead[row / 64] >> (row % 64) & 1U) == 0) &&
                           passes(first_step, block, slot);
      const std::uint32_t place = warp_.append(matches, count);
      if (matches) waiting_[place] = static_cast<std::uint16_t>(slot);
    }
    warp_.sync();
    return count;
  }

  WHYVEC_ON_GPU void score_waiting(const ScanKernel::Segment& segment, std::uint32_t cell, index::Row first_row,
                                   std::uint32_t count) {
    if (count == 0) return;
    const CellTerms terms = terms_of(cell);
    const Margin margin(query_.terms, terms);
    for (std::uint32_t first = 0; first < count; first += warp_.lanes()) {
      const bool mine = first + warp_.lane() < count;
      const index::Row row = first_row + (mine ? waiting_[first + warp_.lane()] : 0);
      Estimate estimate{kNone, 0};
      if (mine && is_exact()) {
        estimate = estimate_from_product(segment, row);
      } else if (mine) {
        estimate = {estimate_of(segment.quantised, row) + terms.product(),
                    margin.of_row(segment.quantised.factors[row].step)};
      }
      raise_floor(estimate.value - estimate.error, segment.first_row);
      keep_if_candidate(mine, {estimate.value + estimate.error, segment.first_row + row, visited_});
    }
    scanned_ += count;
  }

  WHYVEC_ON_GPU void raise_floor(float least, index::Row segment_start) {
    for (std::uint32_t votes = warp_.ballot(least > floor_); votes != 0; votes &= votes - 1) {
      const float offered = warp_.read(least, compute::Warp::count_bits((votes & (0 - votes)) - 1));
      if (offered <= floor_) continue;
      if (warp_.is_first()) replace_top(surest_, all_.k, Scored{offered, segment_start, visited_}, Higher{});
      floor_ = warp_.read(warp_.is_first() ? surest_[0].score : 0, 0);
    }
  }

  WHYVEC_ON_GPU void keep_if_candidate(bool mine, const Scored& row) {
    if (!overflowed_ && candidate_count_ + warp_.lanes() > all_.room) {
      prune_candidates();
      overflowed_ = candidate_count_ > all_.room / 4 * 3;
    }
    const bool kept = mine && !overflowed_ && row.score >= floor_;
    const std::uint32_t place = warp_.append(kept, candidate_count_);
    if (kept) candidates_[place] = row;
  }

  WHYVEC_ON_GPU void prune_candidates() {
    warp_.sync();
    std::uint32_t count = 0;
    for (std::uint32_t first = 0; first < candidate_count_; first += warp_.lanes()) {
      const bool mine = first + warp_.lane() < candidate_count_;
      const Scored row = mine ? candidates_[first + warp_.lane()] : Scored{};
      const bool kept = mine && row.score >= floor_;
      const std::uint32_t place = warp_.append(kept, count);
      if (kept) candidates_[place] = row;
    }
    candidate_count_ = count;
    warp_.sync();
  }

  const ScanKernel& all_;
  const compute::Warp& warp_;
  std::size_t item_;
  const ScanKernel::Query& query_;
  const std::uint64_t* words_;
  float* keys_;
  std::uint16_t* waiting_;
  Scored* surest_;
  Scored* candidates_;

  float floor_ = kNone;  // A lower bound on the kth best score.
  std::uint32_t candidate_count_ = 0;
  std::uint32_t visited_ = 0;
  std::uint32_t scanned_ = 0;
  bool overflowed_ = false;
};

WHYVEC_ON_GPU inline void ScanKernel::operator()(const compute::Warp& warp, std::size_t item) const {
  WarpScan(*this, warp, item).run();
}

}  // namespace whyvec::query
