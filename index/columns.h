// A column index over ids and metadata. Each field's distinct values are sorted, so a comparison is a range of ranks.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "index/bits.h"
#include "index/file.h"
#include "whyvec/item.h"

namespace whyvec::index {

// A key is a Kind, followed by bytes that sort like the values. Every list has the same key, kList, and each of its
// elements also has a key that starts with kElement.
enum class Kind : std::uint8_t { kBool = 'b', kList = 'l', kNumber = 'n', kText = 't', kElement = 'z' };

// Different spellings of one instant have the same key, except in ids.
std::string key_of(const Scalar& value);
std::string id_key_of(std::string_view id);
std::string element_key_of(const Scalar& value);

// Equal for two values if filters call them equal, element by element.
std::string equality_key_of(const Value& value);

// A trait describes values that a field may hold. It is a key prefix, or one of these two.
inline constexpr std::string_view kTimes = "D";      // Text whose smallest and largest values are both times.
inline constexpr std::string_view kOtherText = "T";  // Any other text.
inline constexpr auto kTraits =
    std::to_array<std::string_view>({"", "b", "l", "n", "t", "zb", "zn", "zt", kTimes, kOtherText});

struct RankRange {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

class Column {
 public:
  static constexpr std::uint32_t kNull = ~std::uint32_t{0};

  Column(const IndexFile& file, std::size_t number);

  // The ranks of the keys below, equal to and above `key` are [0, first), [first, end) and [end, ...).
  RankRange equal_to(std::string_view key) const;
  RankRange of_kind(Kind kind) const;
  bool holds(std::string_view trait) const;

  RankRange starting_with(std::string_view prefix) const;
  std::string_view key(std::uint32_t rank) const { return as_text(keys_[rank]); }
  std::uint32_t size() const { return static_cast<std::uint32_t>(keys_.size()); }

  // The rows that have these ranks, rank by rank.
  std::span<const Row> rows(RankRange ranks) const { return rows_.read(ranks.first, ranks.end); }
  std::size_t count(RankRange ranks) const { return rows_.starts[ranks.end] - rows_.starts[ranks.first]; }

  // Each row's rank, or kNull. Empty for a field that few rows have.
  const Array<std::uint32_t>& ranks() const { return ranks_; }

  // The same for all `rows` rows of the segment, whatever the field. The result may point into `scratch`.
  std::span<const std::uint32_t> ranks_of(std::size_t rows, std::vector<std::uint32_t>& scratch) const;

 private:
  std::uint32_t lower_bound(std::string_view key) const;

  Runs<char> keys_;
  Runs<Row> rows_;
  Array<std::uint32_t> ranks_;
  mutable std::array<std::atomic<std::uint64_t>, 5> kinds_{};  // Caches of_kind(), as the complement of two ranks.
};

// By field name. The ids are the field with the empty name.
using Columns = std::map<std::string, Column, std::less<>>;

Columns read_columns(const IndexFile& file);

class ColumnsBuilder {
 public:
  // Rows come in rising order.
  void add(Row row, std::string_view id, const Metadata& meta);
  void write(IndexWriter& out, std::size_t rows) const;

 private:
  struct Field {
    std::unordered_map<std::string, std::uint32_t> keys;  // Numbered as they first appear.
    std::vector<std::pair<std::uint32_t, Row>> entries;

    void add(std::string key, Row row);
  };

  std::map<std::string, Field, std::less<>> fields_ = {{"", {}}};
};

}  // namespace whyvec::index
