#include "query/search/listing.h"

#include <algorithm>
#include <cassert>
#include <vector>

#include "compute/select.h"
#include "query/filter/selection.h"

namespace whyvec::query {
namespace {

using index::Row;

// Calls visit(rows within the segment) for each block that may hold some.
template <class Visit>
void for_each_block(const Selection& selection, std::size_t s, const Visit& visit) {
  const index::Rows& rows = *selection.snapshot().segments[s].rows;
  std::vector<Row> found(2 * index::kBlockRows);
  for (std::uint32_t block = 0; block < rows.blocks(); ++block) {
    if (selection.may_hold(s, block)) visit(std::span(found).first(selection.list(s, rows.block(block), found.data())));
  }
}

// Returns the first `wanted` of a segment's `matches`, by id. If many rows match, it walks the ids in order.
std::vector<Row> first_by_id(const Selection& selection, std::size_t s, std::size_t matches, std::size_t wanted) {
  assert(wanted <= matches);
  std::vector<Row> first;
  if (wanted == 0) return first;
  const index::Segment& segment = selection.snapshot().segments[s];
  const index::Column& ids = segment.rows->ids();
  const std::size_t reach = matches / 16;  // Testing rows one by one costs about 16 times as much.
  for (std::uint32_t rank = 0; wanted <= reach && rank < reach; ++rank) {
    const Row row = segment.first_row + ids.rows({rank, rank + 1})[0];
    if (selection.contains(row)) first.push_back(row);
    if (first.size() == wanted) return first;
  }
  std::vector<std::uint64_t> keys;
  for_each_block(selection, s, [&](std::span<const Row> rows) {
    for (const Row row : rows) keys.push_back(std::uint64_t{ids.ranks()[row]} << 32U | (segment.first_row + row));
  });
  compute::sort(keys);
  first.resize(wanted);
  for (std::size_t i = 0; i < wanted; ++i) first[i] = static_cast<Row>(keys[i]);
  return first;
}

}  // namespace

Listing list(const index::Snapshot& snapshot, const ListOptions& options) {
  Listing listing;
  const Selection selection(snapshot, options.where);
  std::vector<std::size_t> counts(snapshot.segments.size());
  for (std::size_t s = 0; s < counts.size(); ++s) {
    for_each_block(selection, s, [&](std::span<const Row> rows) { counts[s] += rows.size(); });
    listing.matches += counts[s];
  }
  const std::size_t first = std::min(options.offset, listing.matches);
  const std::size_t end = first + std::min(options.limit, listing.matches - first);
  std::vector<Row> rows;
  for (std::size_t s = 0; s < counts.size(); ++s) {
    const auto earlier = std::ssize(rows);
    rows.append_range(first_by_id(selection, s, counts[s], std::min(end, counts[s])));
    std::ranges::inplace_merge(rows, rows.begin() + earlier, {}, [&](Row row) { return snapshot.id(row); });
  }
  for (std::size_t i = first; i < end; ++i)
    listing.items.push_back({std::string(snapshot.id(rows[i])), snapshot.meta(rows[i])});
  return listing;
}

}  // namespace whyvec::query
