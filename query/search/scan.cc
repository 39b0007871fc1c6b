#include "query/search/scan.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "compute/select.h"

namespace whyvec::query {
namespace {

using index::Row;
using index::StopRule;

// Rows are scored in batches of this size, so that prefetching continues across cells.
constexpr std::size_t kEnoughWaiting = 1024;

// Prefiltering a whole block costs as much as scoring one in this many of its rows with SQ4.
constexpr std::size_t kDense = 5;

// Binary codes get a wider margin than SQ4 codes, since their errors add to those of SQ4.
constexpr float kBinaryMargin = 1.25F;

// From this many cells on, binary codes select a pool of the nearest, which SQ4 codes then rank. The pool is kept much
// larger than the number of cells visited.
constexpr std::size_t kManyCells = 768;
constexpr std::size_t pool_for(std::size_t cells) { return 2 * cells + 48; }

}  // namespace

Scan::Scratch& Scan::cleared_scratch(const index::VectorIndex& index) {
  thread_local Scratch scratch{.waiting = std::vector<Row>(kEnoughWaiting + index::kBlockRows),
                               .estimates = std::vector<float>(kEnoughWaiting + index::kBlockRows)};
  scratch.point.resize(index.cells->geometry().width());
  scratch.visited.assign(index.cells->size(), 0);
  for (const Row row : scratch.neighbours) scratch.is_neighbour.clear_word_of(row);
  scratch.neighbours.clear();
  if (scratch.is_neighbour.words().size() < index::words_for(index.rows()))
    scratch.is_neighbour = index::Bits(index.rows() + index.rows() / 8);
  scratch.order.clear();
  scratch.candidates.clear();
  return scratch;
}

Scan::Scan(const Selection& selection, std::span<const float> query, const Options& options)
    : selection_(selection),
      index_(selection.index()),
      cells_(*index_.cells),
      options_(options),
      scratch_(cleared_scratch(index_)),
      placed_(index_, query, scratch_.point),
      quantised_(scratch_.point),
      terms_{placed_.squared_length(), quantised_.step(), static_cast<float>(scratch_.point.size()), options.margin},
      surest_(StopRule::watched(options.k), {}) {
  scratch_.cells.assign(options.cells.begin(), options.cells.end());
  if (options.cells.empty()) selection.list_cells(scratch_.cells);
  scratch_.keys.resize(scratch_.cells.size());
  plan_.most_matches = selection.most();
  plan_.cells = options.cells.empty() ? scratch_.cells.size() : cells_.size();
}

const compute::BinaryQuery& Scan::binary_query() {
  return binary_query_ ? *binary_query_ : binary_query_.emplace(scratch_.point);
}

bool Scan::pools_cells() const {
  return scratch_.cells.size() >= kManyCells && 3 * scratch_.cells.size() > cells_.size();
}

void Scan::estimate_keys() {
  auto& estimates = scratch_.unordered;
  if (!pools_cells()) {
    quantised_.score(cells_.centroids(), scratch_.cells, scratch_.keys.data());
    estimates = scratch_.keys;
    return;
  }
  estimates.resize(compute::round_up(cells_.size(), compute::kTileRows));
  binary_query().bound(cells_.binary_codes(), 0, estimates.data());
  if (scratch_.cells.size() < cells_.size()) {
    for (std::size_t i = 0; i < scratch_.cells.size(); ++i) scratch_.keys[i] = estimates[scratch_.cells[i]];
    estimates = scratch_.keys;
  }
  estimates.resize(scratch_.cells.size());
}

void Scan::order_at_least(std::size_t count) {
  auto& order = scratch_.order;
  auto& more = scratch_.more;
  const bool pools = pools_cells();
  const std::size_t needed = pools ? pool_for(count) : count;
  if (order.size() >= std::min(needed, scratch_.cells.size())) return;
  if (order.empty()) estimate_keys();
  const std::size_t wanted = pools ? std::max<std::size_t>(128, needed + needed / 2) : 3 * needed + 32;
  compute::select_about(scratch_.unordered, wanted - order.size(), more);
  for (const std::uint32_t position : more) scratch_.unordered[position] = compute::kNoScore;
  order.insert(order.end(), more.begin(), more.end());
  if (pools) find_keys(std::span(order).last(more.size()));
  compute::sort_roughly(scratch_.keys, std::span(order).subspan(plan_.cells_visited));
}

void Scan::find_keys(std::span<const std::uint32_t> positions) {
  auto& cells = scratch_.more;
  auto& keys = scratch_.pool_keys;
  keys.resize(positions.size());
  std::ranges::transform(positions, cells.begin(), [&](std::uint32_t position) { return scratch_.cells[position]; });
  quantised_.score(cells_.centroids(), cells, keys.data());
  for (std::size_t i = 0; i < positions.size(); ++i) scratch_.keys[positions[i]] = keys[i];
}

bool Scan::visit_nearest() {
  plan_.strategy = Plan::Strategy::kNearestCells;
  const std::size_t visited = plan_.cells_visited;
  std::size_t wanted = cells_to_visit(selection_.filtered(), visited);
  // Following pairs after fewer cells would mostly follow rows that soon drop out.
  if (options_.follows_pairs) wanted = std::max(wanted, visited == 0 ? 8 : 2 + visited / 5);
  order_at_least(visited + wanted + 1);
  const auto ahead = std::span(scratch_.order).subspan(visited);
  visit(ahead.first(std::min(wanted + 1, ahead.size())), std::min(wanted, ahead.size()));
  if (options_.follows_pairs && has_k()) follow_pairs();
  return plan_.cells_visited < scratch_.order.size() && plan_.rows_scanned < options_.most_rows;
}

void Scan::visit_new_rows_if_due() {
  const auto& segments = index_.segments;
  if (segments.size() < 2 || options_.most_rows != kAll ||
      !new_rows_lead(surest_.unsorted().data(), surest_.unsorted().size(), segments[1].first_row, index_.rows()))
    return;
  // Visit only the unvisited cells that hold new rows, which are few if the new rows are.
  auto& rest = scratch_.order;
  rest.resize(plan_.cells_visited);
  std::vector<bool> visited(scratch_.cells.size());
  for (const std::uint32_t position : rest) visited[position] = true;
  rest.clear();
  for (std::uint32_t position = 0; position < visited.size(); ++position) {
    const auto has_rows = [cell = scratch_.cells[position]](const index::Segment& segment) {
      return segment.rows->first_block(cell) < segment.rows->first_block(cell + 1);
    };
    if (!visited[position] && std::any_of(segments.begin() + 1, segments.end(), has_rows)) rest.push_back(position);
  }
  scratch_.more.resize(rest.size());
  find_keys(rest);
  visit(rest, rest.size(), 1);
  plan_.cells_visited = scratch_.cells.size();
}

void Scan::visit_all() {
  plan_.strategy = Plan::Strategy::kAllMatches;
  quantised_.score(cells_.centroids(), scratch_.cells, scratch_.keys.data());
  scratch_.order.resize(scratch_.cells.size());
  std::iota(scratch_.order.begin(), scratch_.order.end(), 0U);
  visit(scratch_.order, scratch_.order.size());
}

// Visits the first `count`. The others are only prefetched.
void Scan::visit(std::span<const std::uint32_t> positions, std::size_t count, std::size_t first_segment) {
  for (std::size_t s = first_segment; s < index_.segments.size(); ++s) {
    const index::Rows& rows = *index_.segments[s].rows;
    scratch_.runs.clear();
    std::size_t runs = 0;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const std::uint32_t cell = scratch_.cells[positions[i]];
      for (std::uint32_t number = rows.first_block(cell); number < rows.first_block(cell + 1); ++number) {
        if (selection_.may_hold(s, number))
          scratch_.runs.push_back(
              {rows.block(number), positions[i], static_cast<std::uint32_t>(plan_.cells_visited + i)});
      }
      if (i < count) runs = scratch_.runs.size();
    }
    visit_blocks(s, runs);
  }
  for (const std::uint32_t position : positions.first(count)) scratch_.visited[scratch_.cells[position]] = 1;
  plan_.cells_visited += count;
}

void Scan::visit_blocks(std::size_t s, std::size_t count) {
  constexpr std::size_t kAhead = 8;
  const index::Segment& segment = index_.segments[s];
  const std::span runs = scratch_.runs;
  for (const Run& run : runs.first(std::min(kAhead, runs.size()))) selection_.prefetch(s, run.block);
  std::size_t scored = 0;
  std::uint32_t waiting = 0;
  for (std::size_t i = 0; i < count && plan_.rows_scanned < options_.most_rows; ++i) {
    if (i + kAhead < runs.size()) selection_.prefetch(s, runs[i + kAhead].block);
    const index::Block& block = runs[i].block;
    const std::size_t found = list(s, runs.subspan(i), &scratch_.waiting[waiting]);
    if (found > 0) segment.rows->check_quantised(block);
    runs[i].end = waiting += static_cast<std::uint32_t>(found);
    const bool goes_on = i + 1 < count && plan_.rows_scanned < options_.most_rows;
    if (goes_on && waiting < (has_k() ? kEnoughWaiting : kEnoughWaiting / 8)) continue;
    score_waiting(segment, runs.subspan(scored, i + 1 - scored));
    scored = i + 1;
    waiting = 0;
  }
}

// Writes the selected rows of the first run that may be hits, and returns how many.
std::size_t Scan::list(std::size_t s, std::span<const Run> runs, Row* out) {
  const index::Block& block = runs[0].block;
  const std::size_t few = has_k() ? (block.rows + 2 * compute::kTileRows) / kDense : block.rows;
  if (const std::size_t found = selection_.list_ready(s, block, few, out); found != index::kUnlisted) {
    plan_.rows_scanned += found;
    return found;
  }
  index::Mask mask = selection_.mask(s, block);
  const std::size_t matches = index::count_bits(mask);
  plan_.rows_scanned += matches;
  const auto words = std::span(mask).first(compute::ceil_div(block.rows, 64));
  if (matches <= few) return compute::list_bits(words, block.first, out);
  const index::Rows& rows = *index_.segments[s].rows;
  prefilter(rows, runs, mask);
  const std::size_t found = compute::list_bits(words, block.first, out);
  for (const Row row : std::span(out, found)) rows.prefetch_quantised(row);
  return found;
}

// Clears the rows of the first run whose binary-code bound cannot reach the best k.
void Scan::prefilter(const index::Rows& rows, std::span<const Run> runs, index::Mask& mask) {
  const index::Block& block = runs[0].block;
  const CellTerms cell = terms_of(runs[0].cell);
  const float from_binary = compute::kBinaryNoise * compute::kBinaryNoise * squared_distance_between(terms_, cell);
  binary_query().bound(
      rows.binary_codes(block).all(),
      kBinaryMargin * terms_.margin * std::sqrt(from_binary + binary_query().noise() * binary_query().noise()),
      scratch_.bounds.data(), rows.binary_codes(runs[runs.size() > 1 ? 1 : 0].block).unchecked());
  const auto bounds =
      std::span(scratch_.bounds).subspan(block.first % compute::kTileRows, compute::round_up(block.rows, 64));
  compute::keep_at_least(bounds, surest_.last().score - cell.product() - Margin(terms_, cell).of_row(0), mask.data());
}

CellTerms Scan::terms_of(std::uint32_t position) const {
  const std::uint32_t cell = scratch_.cells[position];
  return {scratch_.keys[position], cells_.lift(cell), cells_.squared_length(cell)};
}

void Scan::score_waiting(const index::Segment& segment, std::span<const Run> runs) {
  const std::size_t count = runs.back().end;
  const compute::Sq4Rows rows = segment.rows->quantised();
  const Row* const waiting = scratch_.waiting.data();
  const float* const estimates = scratch_.estimates.data();
  quantised_.score(rows, {waiting, count}, scratch_.estimates.data());

  const QueryTerms terms = terms_;  // A copy, so that what depends on it alone is computed once.
  float floor = has_k() ? surest_.last().score : compute::kNoScore;
  std::uint32_t i = 0;
  for (const Run& run : runs) {
    if (i == run.end) continue;
    const CellTerms cell = terms_of(run.cell);
    const Margin margin(terms, cell);
    for (; i < run.end; ++i) {
      const float error = margin.of_row(rows.factors[waiting[i]].step);
      const float estimate = estimates[i] + cell.product();
      if (estimate + error < floor) [[likely]]
        continue;
      const Row row = segment.first_row + waiting[i];
      if (scratch_.neighbours.empty() || !scratch_.is_neighbour.test(row))
        offer(estimate, error, row, run.visit, floor);
    }
  }
}

void Scan::offer(float estimate, float error, Row row, std::uint32_t visit, float& floor) {
  scratch_.candidates.push_back({estimate + error, row, visit});
  if (estimate - error <= floor) return;
  surest_.offer({estimate - error, row, visit});
  if (has_k()) floor = surest_.last().score;
}

// A hit in a distant cell is usually a neighbour of another hit, so following the best rows' pairs saves most cells.
void Scan::follow_pairs() {
  auto& listed = scratch_.listed;
  // If the filter passes few of the neighbours, they are not worth listing.
  while (scratch_.neighbours.size() < 64 + 8 * selected_neighbours_ && list_neighbours()) {
    if (index_.segments.size() > 1) std::ranges::sort(listed);
    for (auto first = listed.begin(); first != listed.end();) {
      const index::Segment& segment = index_.segment_of(*first);
      const auto is_here = [&](Row row) { return row - segment.first_row < segment.rows->size(); };
      const auto end =
          std::find_if_not(first, first + std::min(listed.end() - first, std::ptrdiff_t{kEnoughWaiting}), is_here);
      score_neighbours(segment, keep_new(segment, {first, end}));
      first = end;
    }
  }
}

// Rows somewhat below the best k are followed too: by the spread of the scores within a cell.
float Scan::floor_to_follow() const {
  const float distance = std::sqrt(squared_distance_between(terms_, terms_of(scratch_.order[0])));
  return surest_.last().score - cells_.radius() * distance / std::sqrt(terms_.width);
}

// Lists the neighbours of the best candidates that have not been followed. Returns false if there are none.
bool Scan::list_neighbours() {
  constexpr std::size_t kMostNeighbours = 32;
  const float floor = floor_to_follow();
  const auto fresh =
      std::span(scratch_.candidates).subspan(std::exchange(candidates_seen_, scratch_.candidates.size()));
  auto& followed = scratch_.followed;
  followed.resize(fresh.size());
  std::size_t count = 0;
  for (const Scored& candidate : fresh) {
    followed[count] = candidate.row;
    count += static_cast<std::size_t>(candidate.score >= floor);
  }
  followed.resize(count);
  scratch_.listed.clear();
  for (const index::Segment& segment : index_.segments) {
    if (!segment.pairs) continue;  // A write has not paired its items yet.
    for (const Row row : followed) segment.pairs->prefetch_bucket(row);
    for (const Row row : followed) segment.pairs->prefetch_neighbours(row);
    for (const Row row : followed) segment.pairs->list_neighbours(row, kMostNeighbours, scratch_.listed);
  }
  return !scratch_.listed.empty();
}

// Returns the selected ones among a segment's rows, unless they have been listed before or their cells were visited.
std::span<Row> Scan::keep_new(const index::Segment& segment, std::span<Row> rows) {
  std::size_t count = 0;
  for (const Row row : rows) {
    rows[count] = row;
    count += 1U - scratch_.visited[segment.rows->cell_of(row - segment.first_row)];
  }
  for (const Row row : rows.first(std::exchange(count, 0))) {
    if (scratch_.is_neighbour.test(row)) continue;
    scratch_.is_neighbour.set(scratch_.neighbours.emplace_back(row));
    if (selection_.contains(row)) rows[count++] = row;
  }
  selected_neighbours_ += count;
  return rows.first(count);
}

void Scan::score_neighbours(const index::Segment& segment, std::span<Row> rows) {
  const auto cells = std::span(scratch_.waiting).first(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] -= segment.first_row;
    if (i < 16) segment.rows->prefetch_quantised(rows[i]);
    segment.rows->check_quantised(segment.rows->block_of(rows[i]));
    cells[i] = segment.rows->cell_of(rows[i]);
  }
  scratch_.pool_keys.resize(rows.size());
  quantised_.score(cells_.centroids(), cells, scratch_.pool_keys.data());
  const compute::Sq4Rows quantised = segment.rows->quantised();
  quantised_.score(quantised, rows, scratch_.estimates.data());
  float floor = surest_.last().score;
  const float lowest = floor_to_follow();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const CellTerms cell{scratch_.pool_keys[i], cells_.lift(cells[i]), cells_.squared_length(cells[i])};
    const float error = Margin(terms_, cell).of_row(quantised.factors[rows[i]].step);
    const float estimate = scratch_.estimates[i] + cell.product();
    if (estimate + error >= lowest)
      offer(estimate, error, segment.first_row + rows[i], static_cast<std::uint32_t>(plan_.cells_visited - 1), floor);
  }
}

StopRule::Features Scan::features() const {
  assert(has_k() && plan_.cells_visited < scratch_.order.size());
  const std::size_t visited = plan_.cells_visited;
  const auto is_neighbour = [&](const Scored& one) { return scratch_.is_neighbour.test(one.row); };
  const auto best_neighbours = static_cast<std::size_t>(std::ranges::count_if(surest_.unsorted(), is_neighbour));
  return features_of({terms_, cells_.radius(), terms_of(scratch_.order[0]), terms_of(scratch_.order[visited]),
                      scratch_.keys[scratch_.order[visited / 2]], plan_.cells, visited, plan_.most_matches,
                      plan_.rows_scanned, surest_.unsorted().data(), surest_.unsorted().size(),
                      scratch_.neighbours.size(), selected_neighbours_, best_neighbours});
}

std::size_t Scan::latest_find() const { return std::ranges::max(surest_.unsorted(), {}, &Scored::visit).visit; }

std::vector<Scored> Scan::finish() {
  auto& candidates = scratch_.candidates;
  const float floor = has_k() ? surest_.last().score : compute::kNoScore;
  std::size_t kept = 0;
  for (const Scored& row : candidates) kept += static_cast<std::size_t>((candidates[kept] = row).score >= floor);
  candidates.resize(kept);
  if (options_.most_rows != kAll) candidates.resize(std::min(candidates.size(), 32 * options_.k));
  plan_.rows_scanned += selected_neighbours_;
  return placed_.rescore(candidates, options_.k, plan_);
}

}  // namespace whyvec::query
