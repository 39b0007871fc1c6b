#include "index/columns.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <format>
#include <ranges>
#include <variant>

#include "compute/instant.h"

namespace whyvec::index {
namespace {

std::string start_key(Kind kind) { return {static_cast<char>(kind)}; }

// A key is the nearest double, then an integer's difference from it, so that integers and doubles compare exactly.
std::string number_key(double nearest, int excess) {
  const auto bits = std::bit_cast<std::uint64_t>(nearest + 0.0);
  const std::uint64_t ordered = std::byteswap(nearest < 0 ? ~bits : bits | std::uint64_t{1} << 63U);
  const auto rest = static_cast<unsigned>(excess + 0x8000);
  return start_key(Kind::kNumber).append(reinterpret_cast<const char*>(&ordered), sizeof ordered) +
         static_cast<char>(rest >> 8U) + static_cast<char>(rest);
}

struct KeyOf {
  std::string operator()(bool value) const { return start_key(Kind::kBool) + (value ? '1' : '0'); }
  std::string operator()(double value) const { return number_key(value, 0); }
  std::string operator()(std::integral auto value) const {
    const auto nearest = static_cast<double>(value);
    return number_key(nearest, static_cast<int>(static_cast<__int128>(value) - static_cast<__int128>(nearest)));
  }
  std::string operator()(const std::string& value) const {
    const std::optional<std::string> instant = compute::plain_instant(value);
    return start_key(Kind::kText) + (instant ? *instant : value);
  }
  std::string operator()(const List& /*value*/) const { return start_key(Kind::kList); }
};

std::string array_name(std::size_t number, std::string_view part) { return std::format("column {} {}", number, part); }

}  // namespace

std::string key_of(const Scalar& value) { return std::visit(KeyOf{}, value); }

std::string equality_key_of(const Value& value) {
  std::string key = std::visit(KeyOf{}, value);
  if (const List* list = std::get_if<List>(&value)) {
    for (const Scalar& element : *list) key += std::format("{} {}", key_of(element).size(), key_of(element));
  }
  return key;
}

std::string id_key_of(std::string_view id) { return start_key(Kind::kText).append(id); }
std::string element_key_of(const Scalar& value) { return start_key(Kind::kElement) + key_of(value); }

Column::Column(const IndexFile& file, std::size_t number)
    : keys_(file.runs<char>(array_name(number, "keys"))),
      rows_(file.runs<Row>(array_name(number, "rows"))),
      ranks_(file.array<std::uint32_t>(array_name(number, "ranks"))) {}

std::uint32_t Column::lower_bound(std::string_view key) const {
  const auto ranks = std::views::iota(0U, static_cast<std::uint32_t>(keys_.size()));
  const auto found = std::ranges::lower_bound(ranks, key, {}, [&](std::uint32_t rank) { return as_text(keys_[rank]); });
  return static_cast<std::uint32_t>(found - ranks.begin());
}

RankRange Column::equal_to(std::string_view key) const {
  const std::uint32_t first = lower_bound(key);
  return {first, first < keys_.size() && as_text(keys_[first]) == key ? first + 1 : first};
}

RankRange Column::of_kind(Kind kind) const {
  std::atomic<std::uint64_t>& cached = kinds_.at(std::string_view("blntz").find(static_cast<char>(kind)));
  if (cached.load(std::memory_order_relaxed) == 0) {
    const std::uint32_t end = lower_bound(std::string(1, static_cast<char>(static_cast<int>(kind) + 1)));
    cached.store(~(std::uint64_t{lower_bound(start_key(kind))} << 32U | end), std::memory_order_relaxed);
  }
  const std::uint64_t both = ~cached.load(std::memory_order_relaxed);
  return {static_cast<std::uint32_t>(both >> 32U), static_cast<std::uint32_t>(both)};
}

RankRange Column::starting_with(std::string_view prefix) const {
  const auto ranks = std::views::iota(lower_bound(prefix), size());
  const auto end =
      std::ranges::partition_point(ranks, [&](std::uint32_t rank) { return key(rank).starts_with(prefix); });
  return {*ranks.begin(), *end};
}

std::span<const std::uint32_t> Column::ranks_of(std::size_t rows, std::vector<std::uint32_t>& scratch) const {
  if (ranks_.size() > 0) return ranks_.all();
  scratch.assign(rows, kNull);
  for (std::uint32_t rank = 0, end = of_kind(Kind::kElement).first; rank < end; ++rank) {
    for (const Row row : rows_[rank]) scratch[row] = rank;
  }
  return scratch;
}

bool Column::holds(std::string_view trait) const {
  if (trait != kTimes && trait != kOtherText) {
    if (trait.size() == 1) return of_kind(static_cast<Kind>(trait[0])).first < of_kind(static_cast<Kind>(trait[0])).end;
    const std::uint32_t first = lower_bound(trait);
    return first < size() && key(first).starts_with(trait);
  }
  // The key of an instant omits the minutes if they are 0.
  const auto is_time = [&](std::uint32_t rank) {
    const std::string_view text = as_text(keys_[rank]).substr(1);
    return compute::plain_instant(text.size() == 13 ? std::string(text) + ":00" : std::string(text)).has_value();
  };
  const RankRange texts = of_kind(Kind::kText);
  return texts.first < texts.end && (is_time(texts.first) && is_time(texts.end - 1)) == (trait == kTimes);
}

Columns read_columns(const IndexFile& file) {
  const Runs<char> names = file.runs<char>("fields");
  Columns columns;
  for (std::size_t i = 0; i < names.size(); ++i) columns.try_emplace(std::string(as_text(names[i])), file, i);
  return columns;
}

void ColumnsBuilder::Field::add(std::string key, Row row) {
  entries.emplace_back(keys.try_emplace(std::move(key), static_cast<std::uint32_t>(keys.size())).first->second, row);
}

void ColumnsBuilder::add(Row row, std::string_view id, const Metadata& meta) {
  fields_.begin()->second.add(id_key_of(id), row);
  for (const auto& [name, value] : meta) {
    Field& field = fields_[name];
    field.add(std::visit(KeyOf{}, value), row);
    if (const List* list = std::get_if<List>(&value)) {
      for (const Scalar& element : *list) field.add(element_key_of(element), row);
    }
  }
}

void ColumnsBuilder::write(IndexWriter& out, std::size_t rows) const {
  std::vector<std::string_view> names;
  for (const auto& [name, field] : fields_) {
    std::vector<std::pair<std::string_view, std::uint32_t>> sorted(field.keys.begin(), field.keys.end());
    std::ranges::sort(sorted);
    std::vector<std::string_view> keys;
    std::vector<std::uint32_t> rank_of(sorted.size());
    for (const auto& [key, number] : sorted) {
      rank_of[number] = static_cast<std::uint32_t>(keys.size());
      keys.push_back(key);
    }
    out.add_texts(array_name(names.size(), "keys"), keys);

    std::vector<std::uint32_t> counts(keys.size());
    for (const auto& [number, row] : field.entries) ++counts[rank_of[number]];
    const auto by_rank = out.add_runs<Row>(array_name(names.size(), "rows"), counts);
    const auto ranks =
        out.add<std::uint32_t>(array_name(names.size(), "ranks"), field.entries.size() * 16 >= rows ? rows : 0);
    std::ranges::fill(ranks, Column::kNull);
    for (const auto& [number, row] : std::views::reverse(field.entries)) {
      const std::uint32_t rank = rank_of[number];
      by_rank[rank][--counts[rank]] = row;
      if (!ranks.empty()) ranks[row] = rank;  // A list's own key comes before its elements', and so is written last.
    }
    names.push_back(name);
  }
  out.add_texts("fields", names);
}

}  // namespace whyvec::index
