#include "indexing/merging.h"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <vector>

#include "index/segments.h"
#include "indexing/calibration.h"

namespace whyvec::indexing {
namespace {

using index::Segment;
using index::Snapshot;

// Limits the changes that are not in files, since every reader must index them each time it opens the store.
constexpr std::size_t kMostInMemory = 2000;

// Roughly the work of indexing a segment, in items.
std::size_t weight_of(const Segment& segment) {
  return 1 + segment.rows->size() + segment.rows->removed().size() + segment.pairs->size() / 8;
}

std::size_t weight_from(const Snapshot& snapshot, std::size_t first) {
  std::size_t weight = 0;
  for (std::size_t s = first; s < snapshot.segments.size(); ++s) weight += weight_of(snapshot.segments[s]);
  return weight;
}

// Extends a merge backwards, down to `least`, while the previous segment weighs at most twice the merged ones.
std::size_t widen(const Snapshot& snapshot, std::size_t first, std::size_t least) {
  while (first > least && weight_of(snapshot.segments[first - 1]) <= 2 * weight_from(snapshot, first)) --first;
  return first;
}

std::vector<Segment> take_segments(Snapshot& snapshot, std::size_t first) {
  std::vector<Segment> taken(std::from_range, snapshot.segments | std::views::drop(first));
  snapshot.segments.resize(first);
  return taken;
}

// The lengths of the live rows' residuals, in some unit.
std::vector<float> residuals_of(std::span<const Segment> segments) {
  std::vector<float> steps;
  for (const Segment& segment : segments) {
    const auto factors = segment.rows->factors();
    for (index::Row row = 0; row < factors.size(); ++row) {
      if (segment.is_live(row)) steps.push_back(factors[row].step);
    }
  }
  return steps;
}

// Whether k-means would find no better cells. It would if the store has changed much in size, if most items came after
// the cells, or if new items lie unusually far from their centroids, as those of a new topic do.
bool cells_still_fit(const Snapshot& snapshot) {
  const index::Cells& cells = *snapshot.cells;
  const std::size_t wanted = index::Cells::count_for(snapshot.items());
  if (cells.size() < 16 || 2 * wanted > 3 * cells.size() || 3 * wanted < 2 * cells.size()) return false;
  const Segment& first = snapshot.segments[0];
  std::size_t sampled = 0;
  for (index::Row row = 0; row < first.rows->size(); ++row)
    sampled += first.is_live(row) && first.rows->sequence(row) < cells.sample_end() ? 1 : 0;
  if (2 * sampled < snapshot.items()) return false;

  std::vector<float> old = residuals_of({&first, 1});
  const auto farthest = old.end() - 1 - std::ssize(old) / 200;
  std::ranges::nth_element(old, farthest);
  const std::vector<float> fresh = residuals_of(std::span(snapshot.segments).subspan(1));
  // Items that k-means has not seen lie a little further out, so about 1% of similar ones pass that mark.
  return 40 * std::ranges::count_if(fresh, [&](float length) { return length > *farthest; }) <= std::ssize(fresh);
}

}  // namespace

void merge_in_memory(Snapshot& snapshot, const storage::View& view, const compute::Job& job) {
  constexpr std::size_t kEnough = 4;
  const std::size_t first = widen(snapshot, snapshot.segments.size() - 1, snapshot.manifest.segments.size());
  if (snapshot.segments.size() - first < kEnough) return;
  index::add_segment(snapshot, view, snapshot.manifest.next_sequence, 0, job, take_segments(snapshot, first));
}

std::optional<std::size_t> due_merge(const Snapshot& snapshot) {
  constexpr std::size_t kLeastChange = 200;
  if (weight_from(snapshot, 1) > std::max(kLeastChange, weight_of(snapshot.segments[0]) / 8)) return 0;
  const std::size_t in_files = snapshot.manifest.segments.size();
  if (weight_from(snapshot, in_files) < kMostInMemory) return std::nullopt;
  return widen(snapshot, in_files, 1);
}

void merge_into_files(Snapshot& snapshot, std::size_t first, const storage::View& view, std::uint64_t file,
                      const compute::Job& job) {
  assert(first <= snapshot.segments.size());
  if (first == 0 && !cells_still_fit(snapshot)) return index_anew(snapshot, view, file, job);
  const index::StopRule rule = snapshot.stop_rule;
  index::add_segment(snapshot, view, snapshot.manifest.next_sequence, file, job, take_segments(snapshot, first));
  if (first == 0) keep_calibration(snapshot, rule, job);
}

void index_anew(Snapshot& snapshot, const storage::View& view, std::uint64_t file, const compute::Job& job) {
  snapshot.segments.clear();
  index::add_segment(snapshot, view, snapshot.manifest.next_sequence, file, job);
  calibrate(snapshot, job);
}

void list_segments(Snapshot& snapshot) {
  storage::Manifest& manifest = snapshot.manifest;
  manifest.segments.clear();
  manifest.packed = true;
  for (const Segment& segment : snapshot.segments) {
    if (segment.record.file != 0) manifest.segments.push_back(segment.record);
    manifest.next_file = std::max(manifest.next_file, segment.record.file + 1);
  }
}

}  // namespace whyvec::indexing
