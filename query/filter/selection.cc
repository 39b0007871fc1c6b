#include "query/filter/selection.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>
#include <ranges>
#include <utility>

#include "compute/instant.h"
#include "compute/select.h"
#include "index/documents.h"
#include "index/history.h"
#include "query/filter/text_conditions.h"
#include "query/names.h"

namespace whyvec::query {
namespace {

using index::Column;
using index::RankRange;
using index::Row;
using index::Segment;
using index::Snapshot;
using Kind = Filter::Kind;
using Matchers = std::vector<Matcher>;  // One for each segment.

std::string_view describe(index::Kind kind) {
  switch (kind) {
    case index::Kind::kBool:
      return "TRUE or FALSE";
    case index::Kind::kNumber:
      return "numbers";
    case index::Kind::kText:
      return "'text'";
    default:
      return "lists";
  }
}

index::Kind kind_of(std::string_view key) { return static_cast<index::Kind>(key[0]); }

// Returns the complement of `ranges` within `whole`. The ranges must be sorted and disjoint.
std::vector<RankRange> rest_of(RankRange whole, std::span<const RankRange> ranges) {
  std::vector<RankRange> rest;
  for (const RankRange range : ranges) rest.push_back({std::exchange(whole.first, range.end), range.first});
  rest.push_back(whole);
  return rest;
}

std::vector<Row> live_members(const Segment& segment, const Matcher& matcher) {
  std::vector<Row> rows = matcher.members(*segment.rows);
  if (segment.dead > 0) std::erase_if(rows, [&](Row row) { return !segment.is_live(row); });
  return rows;
}

class Binder {
 public:
  // The spaces whose codes the matchers read are added to `spaces`.
  Binder(const Snapshot& snapshot, const index::VectorIndex& index, std::vector<index::SpaceCatalog::Entry>& spaces)
      : snapshot_(snapshot), index_(index), spaces_(spaces) {}

  Matchers bind(const Filter& filter) const {
    if (filter.kind == Kind::kAll || filter.kind == Kind::kAny) {
      std::vector<Matchers> parts(index_.segments.size());
      for (const Filter& child : filter.children) {
        Matchers bound = bind(child);
        for (std::size_t s = 0; s < parts.size(); ++s) parts[s].push_back(std::move(bound[s]));
      }
      auto part = parts.begin();
      const auto join = filter.kind == Kind::kAll ? Matcher::all_of : Matcher::any_of;
      return for_segments([&](const Segment& segment) { return join(std::move(*part++), *segment.rows); });
    }
    try {
      if (filter.kind == Kind::kInArea) return bind_area(filter);
      if (filter.kind == Kind::kMatches || filter.kind == Kind::kLike || filter.kind == Kind::kLikeAnyCase)
        return bind_text(filter);
      if (filter.of_concept && filter.name.starts_with(kKeywordPrefix)) return bind_keyword(filter);
      const bool is_of_documents =
          filter.of_concept ? filter.negated && !filter.by_passage : filter.of_id && filter.kind != Kind::kIsNull;
      if (is_of_documents && index::Documents(snapshot_).has_passages()) return bind_documents(filter);
      return filter.of_concept ? bind_concept(filter) : bind_field(filter);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidFilter) throw;
      reject_filter(filter.column, error.what());
    }
  }

 private:
  template <class Make>
  Matchers for_segments(const Make& make) const {
    Matchers matchers;
    matchers.reserve(index_.segments.size());
    for (const Segment& segment : index_.segments) matchers.push_back(make(segment));
    return matchers;
  }

  // `rows` are in ascending order.
  Matchers listed(std::span<const Row> rows, bool negated) const {
    return for_segments([&](const Segment& segment) {
      std::vector<Row> here;
      for (; !rows.empty() && rows[0] - segment.first_row < segment.rows->size(); rows = rows.subspan(1))
        here.push_back(rows[0] - segment.first_row);
      Matcher members = Matcher::listed(here, *segment.rows);
      return negated ? Matcher::not_of(std::move(members), *segment.rows) : std::move(members);
    });
  }

  Matchers bind_text(const Filter& filter) const {
    const std::string field = filter.of_id ? "" : find_field(snapshot_, filter.name, ErrorCode::kInvalidFilter);
    const auto& text = std::get<std::string>(filter.values[0]);
    const bool is_pattern = filter.kind != Kind::kMatches;
    if (is_pattern) check_kinds(filter, field, std::array{index::id_key_of(text)});
    Matchers found = listed(is_pattern ? rows_like(snapshot_, index_, field, text, filter.kind == Kind::kLikeAnyCase)
                                       : rows_with_words(snapshot_, index_, {&field, 1}, text),
                            filter.negated);
    if (!filter.negated) return found;
    Matchers present = bind_field({.kind = Kind::kIsNull, .negated = true, .of_id = filter.of_id, .name = filter.name});
    for (std::size_t s = 0; s < found.size(); ++s)
      found[s] = Matcher::all_of({std::move(found[s]), std::move(present[s])}, *index_.segments[s].rows);
    return found;
  }

  Matchers bind_keyword(const Filter& filter) const {
    if (filter.kind != Kind::kConcept) throw Error(ErrorCode::kInvalidFilter, "a keyword has no activation to compare");
    const std::vector<std::string> fields = keyword_fields(snapshot_, {}, ErrorCode::kInvalidFilter);
    return listed(rows_with_words(snapshot_, index_, fields, filter.name.substr(kKeywordPrefix.size())),
                  filter.negated);
  }

  // A condition on the id, or the lack of a concept, holds for all passages of a document or for none.
  Matchers bind_documents(const Filter& filter) const {
    const index::Documents documents(snapshot_, index_);
    const Filter positive = filter.negated ? negation(filter) : filter;
    const Matchers matchers = filter.of_concept ? bind_concept(positive) : bind_field(positive);
    std::vector<Row> rows;
    for (const auto& [segment, matcher] : std::views::zip(index_.segments, matchers)) {
      for (const Row row : matcher.members(*segment.rows)) rows.push_back(segment.first_row + row);
    }
    std::erase_if(rows,
                  [&](Row row) { return !index_.is_live(row) || (filter.of_id && documents.id(row).number > 1); });
    return listed(documents.with_passages(std::move(rows)), filter.negated);
  }

  Matchers bind_concept(const Filter& filter) const {
    const NamedConcepts named = concepts_of(snapshot_, filter);
    spaces_.push_back(named.space);
    return for_segments([&](const Segment& segment) {
      const index::Rows& rows = *segment.rows;
      Matchers parts;
      for (const auto [k, threshold] : named.members) {
        // An item without the concept has activation 0.
        parts.push_back(threshold < 0 ? Matcher::all_of({}, rows)
                                      : Matcher::above(named.space->codes(segment).postings(k), threshold, rows));
      }
      Matcher any = Matcher::any_of(std::move(parts), rows);
      return filter.negated ? Matcher::not_of(std::move(any), rows) : std::move(any);
    });
  }

  Matchers bind_area(const Filter& filter) const {
    const auto& declared = snapshot_.background->declared_fields;
    if (!takes_any_field(snapshot_) && !index::has_had_locations(snapshot_) &&
        std::ranges::none_of(declared, [](const std::string& field) { return is_coordinate(field); }))
      throw Error(ErrorCode::kInvalidFilter, "no item has a location: give them the fields lat and lon");
    return for_segments([&](const Segment& segment) {
      const index::Rows& rows = *segment.rows;
      Matcher inside = Matcher::in_region(compute::Region(filter.area), rows);
      if (!filter.negated) return inside;
      Matchers parts;
      parts.push_back(Matcher::in_region(compute::Region({.box = Bounds{}}), rows));
      parts.push_back(Matcher::not_of(std::move(inside), rows));
      return Matcher::all_of(std::move(parts), rows);
    });
  }

  Matchers bind_field(const Filter& filter) const {
    const std::string field = filter.of_id ? "" : find_field(snapshot_, filter.name, ErrorCode::kInvalidFilter);
    std::vector<std::string> keys;
    for (const Scalar& value : filter.values) {
      const auto* text = std::get_if<std::string>(&value);
      if (filter.kind == Kind::kContains) {
        keys.push_back(index::element_key_of(value));
      } else {
        keys.push_back(field.empty() && text != nullptr ? index::id_key_of(*text) : index::key_of(value));
      }
    }
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    if (filter.kind == Kind::kIn && keys.empty()) return listed({}, filter.negated);
    if (!keys.empty()) check_kinds(filter, field, keys);
    if (!field.empty() && !keys.empty() && kind_of(keys[0]) == index::Kind::kText) check_dates(filter, field);
    return for_segments([&](const Segment& segment) {
      const auto column = segment.rows->columns().find(field);
      if (column != segment.rows->columns().end()) return match_column(filter, keys, column->second, *segment.rows);
      return (filter.kind == Kind::kIsNull && !filter.negated ? Matcher::all_of : Matcher::any_of)({}, *segment.rows);
    });
  }

  // Rejects text that is not a time if the field holds times, since comparing it as text would give wrong results.
  void check_dates(const Filter& filter, const std::string& field) const {
    for (const Scalar& value : filter.values) {
      const auto* text = std::get_if<std::string>(&value);
      if (text == nullptr || compute::is_time_bound(*text)) continue;
      if (index::has_had_field(snapshot_, field, index::kOtherText)) return;
      if (!index::has_had_field(snapshot_, field, index::kTimes) || snapshot_.holds(field, index::key_of(value)))
        continue;
      throw Error(
          ErrorCode::kInvalidFilter,
          std::format("'{}' holds dates: write '{:.40}' in the form '2026-12-31' or '2026-12-31T23:59:59+01:00'",
                      filter.name, *text));
    }
  }

  void check_kinds(const Filter& filter, const std::string& field, std::span<const std::string> keys) const {
    const auto fail = [&](const std::string& problem) { throw Error(ErrorCode::kInvalidFilter, problem); };
    if (kind_of(keys.front()) != kind_of(keys.back())) fail("the values of IN must all be of one type");
    // Under CONTAINS, the key's second byte is the kind of the element.
    const bool contains = filter.kind == Kind::kContains;
    const std::string_view prefix = std::string_view(keys[0]).substr(0, contains ? 2 : 1);
    if (index::has_had_field(snapshot_, field, prefix)) return;
    if (filter.of_id && snapshot_.rows() > 0)
      fail("ids are text, and no lists: put a number in quotes. For a field of that name, write \"" + filter.name +
           '"');
    for (const auto kind : {index::Kind::kList, index::Kind::kNumber, index::Kind::kText, index::Kind::kBool}) {
      const std::string held(1, static_cast<char>(kind));
      if (contains && index::has_had_field(snapshot_, field, prefix[0] + held)) {
        fail(std::format("'{}' holds lists of {}, not of {}", filter.name, describe(kind),
                         describe(kind_of(prefix.substr(1)))));
      }
      if (!index::has_had_field(snapshot_, field, held) || (contains && kind == index::Kind::kList)) continue;
      if (contains)
        fail(std::format("CONTAINS looks in lists, and '{}' holds {}: use = or IN", filter.name, describe(kind)));
      if (kind == index::Kind::kList) fail(std::format("'{}' holds lists: use CONTAINS", filter.name));
      fail(std::format("'{}' holds {}, not {}", filter.name, describe(kind), describe(kind_of(prefix))));
    }
  }

  static Matcher match_column(const Filter& filter, std::span<const std::string> keys, const Column& column,
                              const index::Rows& rows) {
    if (filter.kind == Kind::kIsNull) {
      Matcher present = Matcher::in_ranks(column, {{0, column.of_kind(index::Kind::kElement).first}}, rows);
      return filter.negated ? std::move(present) : Matcher::not_of(std::move(present), rows);
    }
    std::vector<RankRange> ranges;
    for (const std::string& key : keys) ranges.push_back(column.equal_to(key));
    if (filter.kind == Kind::kContains) {
      Matcher holding = Matcher::in_ranks(column, std::move(ranges), rows);
      if (!filter.negated) return holding;
      Matchers parts;
      parts.push_back(Matcher::in_ranks(column, {column.of_kind(index::Kind::kList)}, rows));
      parts.push_back(Matcher::not_of(std::move(holding), rows));
      return Matcher::all_of(std::move(parts), rows);
    }
    if (filter.kind == Kind::kIn && !filter.negated) return Matcher::in_ranks(column, std::move(ranges), rows);
    const RankRange whole = column.of_kind(kind_of(keys[0]));
    if (filter.kind != Kind::kIn)
      ranges[0] = {filter.kind == Kind::kAbove ? ranges[0].end : ranges[0].first, whole.end};
    return Matcher::in_ranks(column, filter.negated ? rest_of(whole, ranges) : std::move(ranges), rows);
  }

  const Snapshot& snapshot_;
  const index::VectorIndex& index_;
  std::vector<index::SpaceCatalog::Entry>& spaces_;
};

}  // namespace

Selection::Selection(const Snapshot& snapshot, const index::VectorIndex& index, const Filter& filter)
    : snapshot_(snapshot),
      index_(index),
      filtered_(filter.kind != Kind::kAll || !filter.children.empty()),
      matchers_(Binder(snapshot, index, spaces_).bind(filter)) {}

Selection Selection::narrowed(const Filter& filter) const {
  Selection both(snapshot_, index_, filter);
  both.spaces_.append_range(spaces_);
  for (std::size_t s = 0; filtered_ && s < matchers_.size(); ++s)
    both.matchers_[s] = Matcher::all_of({matchers_[s], std::move(both.matchers_[s])}, *index_.segments[s].rows);
  both.filtered_ |= filtered_;
  return both;
}

std::size_t Selection::most() const {
  std::size_t most = 0;
  for (const Matcher& matcher : matchers_) most += matcher.most();
  return most;
}

void Selection::prepare_for(std::size_t searches) {
  // Long lists would be slower to make and to read than the filter.
  if (searches < 8 || most() > index_.rows() / 8 || most() > 4000 * searches) return;
  std::vector<Listed> listed(matchers_.size());
  for (std::size_t s = 0; s < listed.size(); ++s) {
    const Segment& segment = index_.segments[s];
    auto& [starts, rows] = listed[s];
    rows = live_members(segment, matchers_[s]);
    starts.resize(segment.rows->blocks() + 1);
    for (const Row row : rows) ++starts[segment.rows->block_of(row).number + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }
  list_cells(cells_);
  listed_ = std::move(listed);
}

std::size_t Selection::list(std::size_t segment, const index::Block& block, Row* out) const {
  const std::size_t count = list_ready(segment, block, block.rows, out);
  return count != index::kUnlisted ? count : compute::list_bits(mask(segment, block), block.first, out);
}

std::size_t Selection::list_ready(std::size_t segment, const index::Block& block, std::size_t most, Row* out) const {
  if (!listed_.empty()) {
    const auto& [starts, rows] = listed_[segment];
    const std::size_t count = starts[block.number + 1] - starts[block.number];
    if (count > most) return index::kUnlisted;
    std::copy_n(rows.data() + starts[block.number], count, out);
    return count;
  }
  const std::size_t count = matchers_[segment].list(block, most, out);
  const auto& dead = index_.segments[segment].dead_rows;
  if (count == index::kUnlisted || !dead) return count;
  return static_cast<std::size_t>(std::remove_if(out, out + count, [&](Row row) { return dead->test(row); }) - out);
}

void Selection::leave_out(std::span<const Row> rows) {
  for (std::size_t s = 0; s < matchers_.size(); ++s) {
    const Segment& segment = index_.segments[s];
    std::vector<Row> here;
    for (const Row row : rows) {
      if (&index_.segment_of(row) == &segment) here.push_back(row - segment.first_row);
    }
    Matchers parts;
    parts.push_back(std::move(matchers_[s]));
    parts.push_back(Matcher::not_of(Matcher::listed(here, *segment.rows), *segment.rows));
    matchers_[s] = Matcher::all_of(std::move(parts), *segment.rows);
  }
}

void Selection::list_cells(std::vector<std::uint32_t>& cells) const {
  if (!listed_.empty()) {
    cells = cells_;
    return;
  }
  if (std::ranges::any_of(matchers_, [](const Matcher& matcher) { return matcher.blocks().empty(); })) {
    cells.resize(index_.cells->size());
    std::iota(cells.begin(), cells.end(), 0U);
    return;
  }
  cells.clear();
  for (std::size_t s = 0; s < matchers_.size(); ++s) {
    const index::Rows& rows = *index_.segments[s].rows;
    const std::size_t earlier = cells.size();
    cells.resize(earlier + 64 * matchers_[s].blocks().size());
    cells.resize(earlier + compute::list_bits(matchers_[s].blocks(), 0, &cells[earlier]));
    for (std::uint32_t& block : std::span(cells).subspan(earlier)) block = rows.cell_of_block(block);
    if (earlier > 0) std::ranges::inplace_merge(cells, cells.begin() + static_cast<std::ptrdiff_t>(earlier));
  }
  std::size_t kept = 0;
  std::uint32_t last = ~0U;
  for (const std::uint32_t cell : cells)
    kept += static_cast<std::size_t>(std::exchange(last, cells[kept] = cell) != cell);
  cells.resize(kept);
}

std::uint32_t Selection::compile(compute::Gpu& gpu, FilterProgram& program) const {
  thread_local std::vector<std::uint32_t> cells;
  list_cells(cells);
  program.words.resize(matchers_.size() + index_.cells->size() / 64 + 1);
  for (const std::uint32_t cell : cells) index::set_bit(std::span(program.words).subspan(matchers_.size()), cell);
  for (std::size_t s = 0; s < matchers_.size(); ++s) {
    const std::int32_t first = matchers_[s].compile(gpu, *index_.segments[s].rows, {}, program);
    program.words[s] = static_cast<std::uint32_t>(first);
  }
  return static_cast<std::uint32_t>(cells.size());
}

index::Mask Selection::mask(std::size_t segment, const index::Block& block) const {
  index::Mask selected = index::first_bits(block.rows);
  if (const auto& dead = index_.segments[segment].dead_rows) index::subtract(selected, dead->mask(block));
  matchers_[segment].narrow(block, selected);
  return selected;
}

bool Selection::contains(Row row) const {
  const Segment& segment = index_.segment_of(row);
  const auto number = static_cast<std::size_t>(&segment - index_.segments.data());
  return segment.is_live(row - segment.first_row) && matchers_[number].contains(*segment.rows, row - segment.first_row);
}

std::vector<Row> Selection::rows() const {
  std::vector<Row> all;
  for (std::size_t s = 0; s < matchers_.size(); ++s) {
    const Segment& segment = index_.segments[s];
    std::vector<Row> rows = listed_.empty() ? live_members(segment, matchers_[s]) : listed_[s].rows;
    if (s == 0) {
      all = std::move(rows);
    } else {
      for (const Row row : rows) all.push_back(segment.first_row + row);
    }
  }
  return all;
}

std::optional<std::vector<Row>> Selection::rows_if_at_most(std::size_t few) const {
  constexpr std::size_t kMostListed = 6;  // As a multiple of `few`.
  if (most() > (matchers_[0].is_counted() ? few : kMostListed * few)) return std::nullopt;
  std::vector<Row> all = rows();
  return all.size() <= few ? std::optional(std::move(all)) : std::nullopt;
}

}  // namespace whyvec::query
