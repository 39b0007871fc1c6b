#include "query/listing.h"

#include <algorithm>
#include <vector>

#include "compute/select.h"
#include "query/selection.h"

namespace whyvec::query {

using index::Row;

Listing list(const index::Snapshot& snapshot, const ListOptions& options) {
  Listing listing;
  // Within a segment, the ranks of the ids are in the ids' order.
  const Selection selection(snapshot, options.where);
  std::vector<std::vector<std::uint64_t>> ranked(snapshot.segments.size());
  selection.for_each([&](const index::Segment& segment, Row row) {
    const std::uint64_t rank = segment.rows->ids().ranks()[row];
    ranked[static_cast<std::size_t>(&segment - snapshot.segments.data())].push_back(rank << 32U |
                                                                                    (segment.first_row + row));
    ++listing.matches;
  });
  const std::size_t first = std::min(options.offset, listing.matches);
  const std::size_t end = first + std::min(options.limit, listing.matches - first);
  std::vector<Row> rows;
  for (auto& keys : ranked) {
    compute::sort(keys);
    const auto earlier = std::ssize(rows);
    for (const std::uint64_t key : std::span(keys).first(std::min(end, keys.size())))
      rows.push_back(static_cast<Row>(key));
    std::ranges::inplace_merge(rows, rows.begin() + earlier, {}, [&](Row row) { return snapshot.id(row); });
  }
  for (std::size_t i = first; i < end; ++i)
    listing.items.push_back({std::string(snapshot.id(rows[i])), snapshot.meta(rows[i])});
  return listing;
}

}  // namespace whyvec::query
