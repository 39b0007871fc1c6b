#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "compute/analyzer.h"
#include "index/bits.h"
#include "index/file.h"
#include "whyvec/item.h"

namespace whyvec::index {

// Calls visit() with each text of an item's field: its value, or its list's elements. Integers count as their digits.
// The field with the empty name is the id.
void for_each_text(std::string_view id, const Metadata& meta, std::string_view field,
                   const std::function<void(std::string_view)>& visit);

// An inverted index over the words of one field, in one segment.
class TermIndex {
 public:
  // Its arrays' names start with this, so that an index made by another analyzer is never read.
  static std::string name_for(std::string_view field, std::string_view language);

  // `record` gives each row as storage::encode_item() makes it.
  static void write(std::string_view field, std::string_view language, std::size_t rows,
                    const std::function<std::string_view(Row)>& record, IndexWriter& out);

  TermIndex(IndexFile file, const std::string& name);

  struct Occurrences {
    std::span<const Row> rows;              // In ascending order.
    std::span<const std::uint16_t> counts;  // For each of them.
  };
  Occurrences find(std::string_view term) const;

  // The number of words in each row.
  std::span<const std::uint32_t> lengths() const { return lengths_.all(); }

  struct Totals {
    std::uint64_t rows = 0;  // Those with any words.
    std::uint64_t words = 0;
  };
  Totals totals() const { return totals_[0]; }

 private:
  IndexFile file_;
  Runs<char> terms_;  // Sorted.
  Runs<Row> rows_;
  Array<std::uint16_t> counts_;
  Array<std::uint32_t> lengths_;
  Array<Totals> totals_;
};

}  // namespace whyvec::index
