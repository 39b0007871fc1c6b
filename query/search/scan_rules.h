// The arithmetic of a scan, for the CPU and the GPU alike.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "compute/gpu/warp.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/quantisation/sq4.h"
#include "index/stop_rule.h"

namespace whyvec::query {

struct Scored {
  float score = 0;
  std::uint32_t row = 0;
  std::uint32_t visit = 0;  // How many cells a scan had visited before this row's.
};

// Replaces the top of a heap, which is its last element under `before`, with `value`, and sifts it down.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class T, class Before>
WHYVEC_ON_BOTH void replace_top(T* heap, std::size_t size, const T& value, const Before& before) {
  std::size_t hole = 0;
  for (std::size_t child = 1; child < size; child = 2 * hole + 1) {
    if (child + 1 < size) child += static_cast<std::size_t>(before(heap[child], heap[child + 1]));
    if (!before(value, heap[child])) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = value;
}

struct Higher {
  WHYVEC_ON_BOTH bool operator()(const Scored& a, const Scored& b) const { return a.score > b.score; }
};

struct QueryTerms {
  float squared_length = 0;  // Of its point.
  float step = 0;            // The step of its 8-bit quantisation.
  float width = 0;
  float margin = 0;  // In standard deviations of the quantisation error.
};

struct CellTerms {
  float key = 0;  // Cells are visited by falling key.
  float lift = 0;
  float squared_length = 0;

  WHYVEC_ON_BOTH float product() const { return key - lift; }  // Of the query and the centroid.
};

WHYVEC_ON_BOTH inline float squared_distance_between(const QueryTerms& query, const CellTerms& cell) {
  const float squared = query.squared_length - 2 * cell.product() + cell.squared_length;
  return squared > 0 ? squared : 0;
}

// The error margin for estimates within one cell. Errors come from the row's SQ4 code and from the 8-bit query.
class Margin {
 public:
  WHYVEC_ON_BOTH Margin(const QueryTerms& query, const CellTerms& cell) {
    const float query_noise = compute::kRoundingNoise * query.step;
    // A residual is about 3 sqrt(width) steps long.
    const float residual_noise = query_noise * std::sqrt(query.width) / compute::kSq4Step;
    const float from_sq4 = compute::kSq4Noise * compute::kSq4Noise * squared_distance_between(query, cell);
    per_step_ = query.margin * std::sqrt(from_sq4 + residual_noise * residual_noise);
    fixed_ = query.margin * query_noise * std::sqrt(cell.squared_length);
  }

  WHYVEC_ON_BOTH float of_row(float step) const { return step * per_step_ + fixed_; }

 private:
  float per_step_;
  float fixed_;
};

// How many cells to visit before the next check of the stop rule. Filtered cells are cheap, so checks are rarer.
WHYVEC_ON_BOTH inline std::size_t cells_to_visit(bool filtered, std::size_t visited) {
  return filtered ? 5 + visited / 5 : 1 + visited / 8;
}

// The state of a scan between two cells, from which the stop rule's features are computed.
struct ScanState {
  QueryTerms query;
  float radius;       // Of the cells.
  CellTerms first;    // The nearest cell.
  CellTerms next;     // The nearest cell that is left.
  float halfway_key;  // Of the cell at which half the visits had been made.
  std::size_t cells;  // That may hold a match.
  std::size_t cells_visited;
  std::size_t most_matches;
  std::size_t rows_scanned;
  const Scored* surest;  // A heap of the k best rows, by the lower bounds on their scores.
  std::size_t k;
  std::size_t neighbours = 0;           // Of the best rows, in cells that had not been visited.
  std::size_t selected_neighbours = 0;  // Those of them that pass the filter.
  std::size_t best_neighbours = 0;      // Those of the best rows that were found as neighbours.
};

WHYVEC_ON_BOTH inline index::StopRule::Features features_of(const ScanState& s) {
  const auto log_of = [](std::size_t count) { return std::log(static_cast<float>(count)); };
  const auto within = [](float x, float low, float high) { return std::fmin(std::fmax(x, low), high); };
  const float radius = s.radius + 1e-20F;
  const float distance = std::sqrt(squared_distance_between(s.query, s.next)) + 0.01F * radius;
  // How far the kth row stands above the next cell, against the spread of a cell's rows.
  const float lead = within((s.surest[0].score - s.next.key) / (radius * distance), -2, 2);
  const float fall = std::fmin((s.halfway_key - s.next.key) / (radius * distance), 1.0F);
  std::size_t visits = 0;
  std::size_t late = 0;
  for (std::size_t i = 0; i < s.k; ++i) {
    visits += s.surest[i].visit + 1;
    late += 2 * std::size_t{s.surest[i].visit} >= s.cells_visited ? 1 : 0;
  }
  // A hit can lie in a later cell only if the line from the query to it crosses that cell's border.
  const float to_kth = std::sqrt(std::fmax(s.query.squared_length - 2 * s.surest[0].score, 0.0F)) + 0.01F * radius;
  const float to_border = std::fmax(s.first.key - s.next.key, 0.0F) / (radius * to_kth);
  // A filter that rules out the query's surroundings leaves fewer matches in the nearest cells than in others.
  const float depletion = log_of(s.most_matches) - log_of(s.cells) - log_of(s.rows_scanned) + log_of(s.cells_visited);
  return {1,
          within(std::log(std::sqrt(squared_distance_between(s.query, s.first)) / radius + 0.01F), -2, 20),
          std::fmin(to_border, 1.0F),
          within(depletion, 0, 3),
          lead,
          fall,
          log_of(s.cells_visited),
          log_of(visits) - log_of(s.k),
          log_of(1 + 10 * late / s.k),
          log_of(s.rows_scanned),
          std::log1p(-static_cast<float>(s.cells_visited) / static_cast<float>(s.cells)),
          within(std::log(distance / radius), -2, 2),
          log_of(s.k),
          log_of(s.selected_neighbours + 1) - log_of(s.neighbours + 1),
          static_cast<float>(s.best_neighbours) / static_cast<float>(s.k)};
}

// Whether rows written after calibration are over-represented among the best rows. They may then belong to a new topic,
// which the cells split at random, so all of them must be scanned.
WHYVEC_ON_BOTH inline bool new_rows_lead(const Scored* surest, std::size_t k, std::size_t first_new_row,
                                         std::size_t rows) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < k; ++i) count += surest[i].row >= first_new_row ? 1 : 0;
  const float expected = static_cast<float>(k) * static_cast<float>(rows - first_new_row) / static_cast<float>(rows);
  return 2 * count > k || static_cast<float>(count) > 0.5F + expected + 2 * std::sqrt(expected);
}

// The largest rounding difference between a matrix product and ExactScore, relative to the product of the two lengths.
WHYVEC_ON_BOTH inline float product_rounding(std::size_t dimensions) {
  return 0x1p-21F * static_cast<float>(dimensions + 8);
}

}  // namespace whyvec::query
