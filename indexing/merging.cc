#include "indexing/merging.h"

#include <algorithm>
#include <cassert>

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

}  // namespace

void merge_in_memory(Snapshot& snapshot, const storage::View& view, const compute::Job& job) {
  constexpr std::size_t kEnough = 4;
  const std::size_t first = widen(snapshot, snapshot.segments.size() - 1, snapshot.manifest.segments.size());
  if (snapshot.segments.size() - first < kEnough) return;
  snapshot.segments.resize(first);
  index::add_segment(snapshot, view, snapshot.manifest.next_sequence, 0, job);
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
  snapshot.segments.resize(first);
  index::add_segment(snapshot, view, snapshot.manifest.next_sequence, file, job);
  if (first == 0) calibrate(snapshot, job);
}

void list_segments(Snapshot& snapshot) {
  storage::Manifest& manifest = snapshot.manifest;
  manifest.segments.clear();
  for (const Segment& segment : snapshot.segments) {
    if (segment.record.file != 0) manifest.segments.push_back(segment.record);
    manifest.next_file = std::max(manifest.next_file, segment.record.file + 1);
  }
}

}  // namespace whyvec::indexing
