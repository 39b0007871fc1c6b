#include "query/search/listing.h"

#include <algorithm>
#include <cassert>
#include <format>
#include <optional>
#include <ranges>
#include <vector>

#include "compute/misuse.h"
#include "compute/select.h"
#include "index/documents.h"
#include "query/filter/selection.h"
#include "query/names.h"
#include "query/search/field_choice.h"
#include "query/search/ranking.h"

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

// Each of these two returns the first `wanted` matches in order, and counts all of them.

std::vector<Row> in_id_order(const Selection& selection, std::size_t wanted, std::size_t& matches) {
  const index::Snapshot& snapshot = selection.snapshot();
  std::vector<Row> rows;
  for (std::size_t s = 0; s < snapshot.segments.size(); ++s) {
    std::size_t count = 0;
    for_each_block(selection, s, [&](std::span<const Row> some) { count += some.size(); });
    matches += count;
    const auto earlier = std::ssize(rows);
    rows.append_range(first_by_id(selection, s, count, std::min(wanted, count)));
    std::ranges::inplace_merge(rows, rows.begin() + earlier, {}, [&](Row row) { return snapshot.id(row); });
  }
  return rows;
}

std::vector<Row> in_field_order(const Selection& selection, const std::string& field, bool descending,
                                std::size_t wanted, std::size_t& matches) {
  const index::Snapshot& snapshot = selection.snapshot();
  const std::vector<Row> all = index::Documents(snapshot).firsts(selection.rows());
  matches = all.size();
  struct Entry {
    std::string_view key;  // Empty if the item lacks the field.
    Row row = 0;
  };
  std::vector<Entry> entries;
  auto next = all.begin();
  for (const index::Segment& segment : snapshot.segments) {
    const auto found = segment.rows->columns().find(field);
    const index::Column* column = found == segment.rows->columns().end() ? nullptr : &found->second;
    std::vector<std::uint32_t> unpacked;
    const auto ranks =
        column != nullptr ? column->ranks_of(segment.rows->size(), unpacked) : std::span<const std::uint32_t>();
    const auto id_ranks = segment.rows->ids().ranks().all();
    const auto reversed = [&](std::uint32_t rank) {
      return descending && rank != index::Column::kNull ? column->size() - 1 - rank : rank;
    };
    TopK<std::uint64_t, std::less<>> first(wanted, {});
    for (; next != all.end() && *next - segment.first_row < segment.rows->size(); ++next) {
      const Row row = *next - segment.first_row;
      first.offer(std::uint64_t{reversed(ranks.empty() ? index::Column::kNull : ranks[row])} << 32U | id_ranks[row]);
    }
    for (const std::uint64_t key : first.unsorted()) {
      const std::uint32_t rank = reversed(static_cast<std::uint32_t>(key >> 32U));
      const auto id = static_cast<std::uint32_t>(key);
      entries.push_back({rank == index::Column::kNull ? "" : column->key(rank),
                         segment.first_row + segment.rows->ids().rows({id, id + 1})[0]});
    }
  }
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    if (a.key == b.key) return snapshot.id(a.row) < snapshot.id(b.row);
    return a.key.empty() || b.key.empty() ? b.key.empty() : (a.key < b.key) != descending;
  });
  return {std::from_range, entries | std::views::transform(&Entry::row)};
}

}  // namespace

Listing list(const index::Snapshot& snapshot, const ListOptions& options) {
  const Selection selection(snapshot, options.where);
  const FieldChoice field_choice(snapshot, options.fields);
  const index::Documents documents(snapshot);
  const std::string field =
      options.order_by.empty() ? "" : find_field(snapshot, options.order_by, ErrorCode::kInvalidArgument);
  if (!field.empty() && snapshot.kinds(field) == std::string(1, static_cast<char>(index::Kind::kList)))
    misuse(std::format("'{}' holds lists, which have no order", field));

  Listing listing;
  const std::size_t end = options.offset + std::min(options.limit, kAll - options.offset);
  const std::vector<Row> rows = field.empty() && !options.descending && !documents.has_passages()
                                    ? in_id_order(selection, end, listing.matches)
                                    : in_field_order(selection, field, options.descending, end, listing.matches);
  for (std::size_t i = options.offset; i < std::min(end, rows.size()); ++i) {
    Listing::Entry& entry = listing.items.emplace_back(std::string(snapshot.id(rows[i])), documents.meta(rows[i]));
    field_choice.apply(entry.meta);
    if (options.with_vectors) entry.vector.assign_range(snapshot.vector(rows[i]));
  }
  return listing;
}

}  // namespace whyvec::query
