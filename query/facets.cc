#include "query/facets.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>

#include "compute/text.h"
#include "index/documents.h"
#include "query/filter/selection.h"
#include "query/names.h"

namespace whyvec::query {
namespace {

using index::Row;

struct ValueTally {
  std::size_t items = 0;
  Row holder = 0;  // A row that has the value.
};

// By the key that the value has outside a list. Keys sort like their values.
using ValueTallies = std::unordered_map<std::string_view, ValueTally>;

// `rows` are those of the segment, in ascending order. Returns how many of them have the field.
std::size_t tally_values(const index::Segment& segment, const index::Column& column, std::span<const Row> rows,
                         ValueTallies& tallies) {
  std::vector<std::uint32_t> unpacked;
  const auto ranks = column.ranks_of(segment.rows->size(), unpacked);
  const index::RankRange lists = column.of_kind(index::Kind::kList);
  const auto add = [&](std::string_view key, std::size_t items, Row row) {
    ValueTally& tally = tallies[key];
    tally = {tally.items + items, row};
  };

  // With few values, counting by rank saves hashing a key for each row.
  std::vector<ValueTally> by_rank(column.size() <= rows.size() ? column.size() : 0);
  index::Bits has_list(lists.first < lists.end ? segment.rows->size() : 0);
  std::size_t having = 0;
  for (const Row row : rows) {
    const std::uint32_t rank = ranks[row - segment.first_row];
    if (rank == index::Column::kNull) continue;
    ++having;
    if (rank >= lists.first && rank < lists.end) {
      has_list.set(row - segment.first_row);
    } else if (by_rank.empty()) {
      add(column.key(rank), 1, row);
    } else {
      by_rank[rank] = {by_rank[rank].items + 1, row};
    }
  }
  for (std::uint32_t rank = 0; rank < by_rank.size(); ++rank) {
    if (by_rank[rank].items > 0) add(column.key(rank), by_rank[rank].items, by_rank[rank].holder);
  }
  for (std::uint32_t rank = column.of_kind(index::Kind::kElement).first; rank < column.size(); ++rank) {
    ValueTally tally;
    for (Row previous = index::kNoRow; const Row row : column.rows({rank, rank + 1})) {
      if (std::exchange(previous, row) != row && has_list.test(row)) tally = {tally.items + 1, segment.first_row + row};
    }
    if (tally.items > 0) add(column.key(rank).substr(1), tally.items, tally.holder);
  }
  return having;
}

Facets::Field count_values(const index::Snapshot& snapshot, std::span<const Row> rows, const std::string& field,
                           std::size_t limit) {
  ValueTallies tallies;
  Facets::Field result{.name = field, .missing = rows.size()};
  for (const index::Segment& segment : snapshot.segments) {
    const auto count = static_cast<std::size_t>(
        std::ranges::lower_bound(rows, segment.first_row + segment.rows->size()) - rows.begin());
    if (const auto column = segment.rows->columns().find(field); column != segment.rows->columns().end() && count > 0)
      result.missing -= tally_values(segment, column->second, rows.first(count), tallies);
    rows = rows.subspan(count);
  }
  result.distinct = tallies.size();
  std::vector<std::pair<std::string_view, ValueTally>> common(std::min(limit, tallies.size()));
  std::ranges::partial_sort_copy(tallies, common, [](const auto& a, const auto& b) {
    return a.second.items != b.second.items ? a.second.items > b.second.items : a.first < b.first;
  });
  for (const auto& [key, tally] : common) {
    Facets::Count& count = result.values.emplace_back(Value(), tally.items);
    compute::for_each_scalar(snapshot.meta(tally.holder).at(field), [&](const auto& held) {
      if (index::key_of(held) == key) count.value = held;
    });
  }
  return result;
}

std::vector<std::string> fields_with_few_values(const index::Snapshot& snapshot) {
  constexpr std::size_t kMostFacetValues = 100;
  std::vector<std::string> fields = snapshot.fields();
  std::erase_if(fields, [&](const std::string& field) {
    std::size_t values = 0;
    std::size_t entries = 0;
    for (const index::Segment& segment : snapshot.segments) {
      const auto column = segment.rows->columns().find(field);
      if (column == segment.rows->columns().end()) continue;
      values = std::max<std::size_t>(values, column->second.size());
      entries = std::max(entries, column->second.count({0, column->second.size()}));
    }
    return values > kMostFacetValues || values == entries;
  });
  return fields;
}

// A name, or the number of a concept that has none.
struct NameTally {
  std::string name;
  std::vector<concepts::Space::Member> members;
  std::size_t items = 0;
  Row document = index::kNoRow;  // The last one that was counted.
};

// `rows` are grouped by document.
std::vector<NameTally> tally_names(const index::Snapshot& snapshot, const index::ConceptSpace& space,
                                   std::span<const Row> rows) {
  const concepts::Space& known = space.concepts();
  const bool is_dictionary = &space == &snapshot.spaces.sae();
  const index::Documents documents(snapshot);
  constexpr std::size_t kUnseen = kAll;
  std::vector<NameTally> tallies;
  std::map<std::string_view, std::size_t> by_name;
  std::vector<std::size_t> positions(known.size(), kUnseen);
  std::vector<float> thresholds(known.size());
  const auto meet = [&](compute::ConceptNumber k) {
    const ConceptName& name = known.describe(k);
    const bool is_hidden = is_dictionary && (std::ranges::binary_search(snapshot.spaces.ignored, k) ||
                                             (name.name.empty() && known.has_names()));
    thresholds[k] = is_hidden ? std::numeric_limits<float>::infinity() : name.threshold;
    positions[k] = name.name.empty() ? tallies.size() : by_name.try_emplace(name.name, tallies.size()).first->second;
    if (positions[k] < tallies.size()) return;
    tallies.push_back(name.name.empty() ? NameTally{std::to_string(name.number), {{k}}}
                                        : NameTally{name.name, {std::from_range, known.named(name.name)}});
  };
  for (const Row row : rows) {
    const index::Segment& segment = snapshot.segment_of(row);
    const Row document = documents.first(row);
    const auto [numbers, values] = space.codes(segment).code(row - segment.first_row);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (positions[numbers[i]] == kUnseen) meet(numbers[i]);
      NameTally& tally = tallies[positions[numbers[i]]];
      if (values[i] > thresholds[numbers[i]] && std::exchange(tally.document, document) != document) ++tally.items;
    }
  }
  return tallies;
}

// The share of all documents that have a name.
float frequency_of(const index::Snapshot& snapshot, const index::ConceptSpace& space, const NameTally& tally) {
  constexpr double kOfName = -2;  // Other statistics are means and percentiles.
  const index::Documents documents(snapshot);
  const float all = snapshot.memo.get({0, 0, kOfName}, [&] { return static_cast<float>(documents.count()); });
  const double which = kOfName - static_cast<double>(std::hash<std::string>()(tally.name) >> 16U);
  return snapshot.memo.get({space.identity(), tally.members[0].k, which}, [&] {
    std::vector<Row> rows;
    for (const auto [k, threshold] : tally.members) {
      space.for_each_member(snapshot, k, [&](Row row, float activation) {
        if (activation > threshold) rows.push_back(row);
      });
    }
    return static_cast<float>(documents.firsts(std::move(rows)).size()) / all;
  });
}

std::vector<Facets::Concept> count_concepts(const index::Snapshot& snapshot, std::vector<Row> rows, std::size_t items,
                                            std::size_t limit) {
  if (const index::Documents documents(snapshot); documents.has_passages())
    std::ranges::sort(rows, {}, [&](Row row) { return documents.id(row).document; });
  constexpr double kDeviations = 2.5;
  std::vector<std::pair<double, Facets::Concept>> rated;
  for (const index::ConceptSpace* space : {snapshot.spaces.find("own"), &snapshot.spaces.sae()}) {
    if (space == nullptr) continue;
    for (const NameTally& tally : tally_names(snapshot, *space, rows)) {
      if (tally.items < std::min<std::size_t>(items, 2)) continue;
      const double share = static_cast<double>(tally.items) / static_cast<double>(items);
      const double frequency = frequency_of(snapshot, *space, tally);
      // A concept stands out if chance cannot explain its count. Those that do are rated by their term in the
      // divergence between the items and the store. If none does, the most common ones lead.
      const double expected = frequency * static_cast<double>(items);
      const bool stands_out =
          static_cast<double>(tally.items) > expected + kDeviations * std::sqrt(expected * (1 - frequency)) + 0.5;
      const double rating = stands_out ? share * std::log(share / frequency) : share - 1;
      Facets::Concept counted{tally.name, {}, tally.items, frequency};
      if (!space->concepts().has_names()) counted.examples = snapshot.examples_of(tally.members[0].k);
      rated.emplace_back(rating, std::move(counted));
    }
  }
  std::ranges::sort(rated, [](const auto& a, const auto& b) {
    return std::tie(b.first, a.second.name) < std::tie(a.first, b.second.name);
  });
  if (!rated.empty() && rated[0].first > 0) std::erase_if(rated, [](const auto& one) { return one.first <= 0; });
  rated.resize(std::min(limit, rated.size()));
  std::ranges::stable_sort(rated, std::greater{}, [](const auto& one) { return one.second.items; });
  return {std::from_range, rated | std::views::values | std::views::as_rvalue};
}

}  // namespace

Facets count_facets(const index::Snapshot& snapshot, std::vector<Row> rows, const FacetOptions& options) {
  const std::vector<Row> documents = index::Documents(snapshot).firsts(rows);
  Facets facets{.items = documents.size()};
  for (const std::string& name : options.fields.empty() ? fields_with_few_values(snapshot) : options.fields) {
    const std::string field = find_field(snapshot, name, ErrorCode::kInvalidArgument);
    if (field.empty()) throw Error(ErrorCode::kInvalidArgument, "each id has one item: count a field");
    facets.fields.push_back(count_values(snapshot, documents, field, options.limit));
  }
  if (!snapshot.spaces.empty() && !rows.empty())
    facets.concepts = count_concepts(snapshot, std::move(rows), facets.items, options.limit);
  return facets;
}

}  // namespace whyvec::query
