#include "query/scan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/byte_matrix.h"
#include "compute/dense.h"
#include "compute/select.h"

namespace whyvec::query {
namespace {

using index::Row;
using index::StopRule;

// Rows are scored once this many wait, so that prefetching runs on across cells.
constexpr std::size_t kEnoughWaiting = 1024;

float log_of(std::size_t count) { return std::log(static_cast<float>(count)); }

}  // namespace

Scan::Scratch& Scan::prepare(const index::Geometry& geometry, std::span<const float> query, float factor) {
  thread_local Scratch scratch{.waiting = std::vector<Row>(kEnoughWaiting + index::kBlockRows),
                               .estimates = std::vector<float>(kEnoughWaiting + index::kBlockRows)};
  scratch.point.resize(geometry.width());
  geometry.place(query, factor, scratch.point);
  scratch.order.clear();
  scratch.hopefuls.clear();
  return scratch;
}

Scan::Scan(const Selection& selection, std::span<const float> query, const Options& options)
    : selection_(selection),
      snapshot_(selection.snapshot()),
      cells_(*snapshot_.cells),
      query_(query),
      options_(options),
      factor_(cells_.geometry().query_factor(query)),
      scratch_(prepare(cells_.geometry(), query, factor_)),
      quantised_(scratch_.point),
      squared_length_(compute::dot(scratch_.point, scratch_.point)),
      along_centre_(factor_ * compute::dot(query, cells_.geometry().centre())),
      surest_(StopRule::watched(options.k), {}) {
  selection.list_cells(scratch_.cells);
  scratch_.keys.resize(scratch_.cells.size());
  quantised_.score(cells_.centroids(), scratch_.cells, scratch_.keys.data());
  plan_.most_matches = selection.most();
  plan_.cells = scratch_.cells.size();
}

void Scan::order_at_least(std::size_t count) {
  auto& order = scratch_.order;
  if (order.size() >= std::min(count, plan_.cells)) return;
  if (order.empty()) scratch_.unordered = scratch_.keys;
  compute::select_largest(scratch_.unordered, std::max({std::size_t{32}, count, 2 * order.size()}), compute::kNoScore,
                          0, scratch_.more);
  for (const std::uint32_t position : scratch_.more) scratch_.unordered[position] = compute::kNoScore;
  order.insert(order.end(), scratch_.more.begin(), scratch_.more.end());
}

bool Scan::visit_nearest() {
  plan_.strategy = Plan::Strategy::kNearestCells;
  // Under a filter a cell costs little, so the stop rule is asked less often.
  const std::size_t visited = plan_.cells_visited;
  const std::size_t wanted = selection_.filtered() ? 3 + visited / 6 : 1 + visited / 8;
  order_at_least(visited + wanted + 1);
  visit(std::span(scratch_.order).subspan(visited, std::min(wanted, scratch_.order.size() - visited)));
  return plan_.cells_visited < scratch_.order.size() && plan_.rows_scanned < options_.most_rows;
}

void Scan::visit_all() {
  plan_.strategy = Plan::Strategy::kAllMatches;
  scratch_.order.resize(plan_.cells);
  std::iota(scratch_.order.begin(), scratch_.order.end(), 0U);
  visit(scratch_.order);
}

void Scan::visit(std::span<const std::uint32_t> positions) {
  for (std::size_t s = 0; s < snapshot_.segments.size(); ++s) {
    const index::Rows& rows = *snapshot_.segments[s].rows;
    scratch_.runs.clear();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const std::uint32_t cell = scratch_.cells[positions[i]];
      for (std::uint32_t number = rows.first_block(cell); number < rows.first_block(cell + 1); ++number) {
        if (selection_.may_hold(s, number))
          scratch_.runs.push_back(
              {rows.block(number), positions[i], static_cast<std::uint32_t>(plan_.cells_visited + i)});
      }
    }
    visit_blocks(s);
  }
  plan_.cells_visited += positions.size();
}

void Scan::visit_blocks(std::size_t s) {
  constexpr std::size_t kAhead = 8;
  const index::Segment& segment = snapshot_.segments[s];
  const std::span runs = scratch_.runs;
  for (const Run& run : runs.first(std::min(kAhead, runs.size()))) selection_.prefetch(s, run.block);
  std::size_t scored = 0;
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < runs.size() && plan_.rows_scanned < options_.most_rows; ++i) {
    if (i + kAhead < runs.size()) selection_.prefetch(s, runs[i + kAhead].block);
    const index::Block& block = runs[i].block;
    const std::size_t found = selection_.list(s, block, &scratch_.waiting[count]);
    if (found > 0) segment.rows->check_quantised(block);
    runs[i].end = count += static_cast<std::uint32_t>(found);
    if (count < kEnoughWaiting && i + 1 < runs.size()) continue;
    score_waiting(segment, runs.subspan(scored, i + 1 - scored));
    scored = i + 1;
    count = 0;
  }
}

float Scan::distance_to(std::uint32_t position) const {
  const std::uint32_t cell = scratch_.cells[position];
  const float product = scratch_.keys[position] - cells_.lift(cell);
  return std::sqrt(std::max(0.0F, squared_length_ - 2 * product + cells_.squared_length(cell)));
}

void Scan::score_waiting(const index::Segment& segment, std::span<const Run> runs) {
  const std::size_t count = runs.back().end;
  const compute::NibbleRows rows = segment.rows->quantised();
  const Row* const waiting = scratch_.waiting.data();
  const float* const estimates = scratch_.estimates.data();
  quantised_.score(rows, {waiting, count}, scratch_.estimates.data());
  plan_.rows_scanned += count;

  // Errors come from the row's nibbles and from the query's bytes. A residual is about 3 sqrt(width) steps long.
  const float query_noise = compute::kRoundingNoise * quantised_.step();
  const float residual_noise =
      query_noise * std::sqrt(static_cast<float>(scratch_.point.size())) / compute::kNibbleStep;
  float floor = has_k() ? surest_.last().score : compute::kNoScore;
  std::uint32_t i = 0;
  for (const Run& run : runs) {
    if (i == run.end) continue;
    const std::uint32_t cell = scratch_.cells[run.cell];
    const float base = scratch_.keys[run.cell] - cells_.lift(cell);
    const float nibble_noise = compute::kNibbleNoise * distance_to(run.cell);
    const float per_step = options_.margin * std::sqrt(nibble_noise * nibble_noise + residual_noise * residual_noise);
    const float fixed = options_.margin * query_noise * std::sqrt(cells_.squared_length(cell));
    for (; i < run.end; ++i) {
      const float error = rows.factors[waiting[i]].step * per_step + fixed;
      const float estimate = estimates[i] + base;
      if (estimate + error < floor) [[likely]]
        continue;
      scratch_.hopefuls.push_back({estimate + error, segment.first_row + waiting[i], run.visit});
      if (estimate - error <= floor) continue;
      surest_.offer({estimate - error, 0, run.visit});
      if (has_k()) floor = surest_.last().score;
    }
  }
}

StopRule::Features Scan::features() const {
  const std::size_t visited = plan_.cells_visited;
  const std::uint32_t next = scratch_.order[visited];
  const float radius = cells_.radius() + 1e-20F;
  const float distance = distance_to(next) + 0.01F * radius;
  // How far the kth row stands above the next cell, against the spread of a cell's rows.
  const float lead = std::clamp((surest_.last().score - scratch_.keys[next]) / (radius * distance), -2.0F, 2.0F);
  const float fall =
      std::min((scratch_.keys[scratch_.order[visited / 2]] - scratch_.keys[next]) / (radius * distance), 1.0F);
  std::size_t visits = 0;
  std::size_t late = 0;
  for (const Scored& row : surest_.unsorted()) {
    visits += row.visit + 1;
    late += 2 * std::size_t{row.visit} >= visited ? 1 : 0;
  }
  const std::size_t k = surest_.unsorted().size();
  return {1,
          lead,
          fall,
          log_of(visited),
          log_of(visits) - log_of(k),
          log_of(1 + 10 * late / k),
          log_of(plan_.rows_scanned),
          std::log1p(-static_cast<float>(visited) / static_cast<float>(plan_.cells)),
          std::clamp(std::log(distance / radius), -2.0F, 2.0F),
          log_of(k)};
}

std::size_t Scan::latest_find() const { return std::ranges::max(surest_.unsorted(), {}, &Scored::visit).visit; }

float Scan::closeness_of(float score) const {
  const Metric metric = cells_.geometry().metric();
  if (metric == Metric::kDot) return factor_ * score - along_centre_;
  return squared_length_ / 2 - (metric == Metric::kCosine ? 1 - score : score * score / 2);
}

std::vector<Scored> Scan::finish() {
  auto& hopefuls = scratch_.hopefuls;
  const float floor = has_k() ? surest_.last().score : compute::kNoScore;
  std::size_t kept = 0;
  for (const Scored& row : hopefuls) kept += static_cast<std::size_t>((hopefuls[kept] = row).score >= floor);
  hopefuls.resize(kept);
  if (options_.most_rows != kAll) hopefuls.resize(std::min(hopefuls.size(), 32 * options_.k));
  std::ranges::sort(hopefuls, Higher{});

  const auto prefetch = [&](std::size_t i) {
    if (i >= hopefuls.size()) return;
    const index::Segment& segment = snapshot_.segment_of(hopefuls[i].row);
    segment.rows->prefetch_vector(hopefuls[i].row - segment.first_row);
  };
  constexpr std::size_t kAhead = 3;
  for (std::size_t i = 0; i < kAhead; ++i) prefetch(i);
  // Scores and closeness are rounded differently, and a tie must not be lost to that.
  const float rounding = 1e-6F * (std::abs(along_centre_) + squared_length_);
  const ExactScore exact(cells_.geometry().metric(), query_);
  BestRows best(options_.k, {&snapshot_});
  for (const Scored& row : hopefuls) {
    if (best.full() && row.score + rounding < closeness_of(best.last().score)) break;
    prefetch(plan_.rows_rescored++ + kAhead);
    best.offer({exact(snapshot_.vector(row.row)), row.row, row.visit});
  }
  return std::move(best).sorted();
}

}  // namespace whyvec::query
