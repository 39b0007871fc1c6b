#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "query/filter/filter.h"
#include "query/filter/matcher.h"

namespace whyvec::query {

// The live rows that pass a filter, in one of a snapshot's vector indexes. Both must outlive it.
class Selection {
 public:
  // Throws kInvalidFilter for an unknown field or concept, or a comparison that the field's values cannot meet.
  Selection(const index::Snapshot& snapshot, const index::VectorIndex& index, const Filter& filter);
  Selection(const index::Snapshot& snapshot, const Filter& filter) : Selection(snapshot, snapshot, filter) {}
  Selection(const index::Snapshot& snapshot, std::string_view filter) : Selection(snapshot, parse_filter(filter)) {}

  const index::Snapshot& snapshot() const { return snapshot_; }
  const index::VectorIndex& index() const { return index_; }
  bool filtered() const { return filtered_; }

  // The selected rows that also pass `filter`.
  Selection narrowed(const Filter& filter) const;

  // An upper bound on the number of rows.
  std::size_t most() const;

  // Evaluates the filter once for every block, if that saves work over this many searches.
  void prepare_for(std::size_t searches);

  void leave_out(std::span<const index::Row> rows);

  // The cells that may hold a row, in rising order.
  void list_cells(std::vector<std::uint32_t>& cells) const;

  // Compiles the filter for the GPU, and returns how many cells may hold a selected row.
  std::uint32_t compile(compute::Gpu& gpu, FilterProgram& program) const;

  void prefetch(std::size_t segment, const index::Block& block) const {
    if (listed_.empty()) matchers_[segment].prefetch(block);
  }

  index::Mask mask(std::size_t segment, const index::Block& block) const;

  // Writes the block's selected rows, and returns how many. `out` needs room for a whole block.
  std::size_t list(std::size_t segment, const index::Block& block, index::Row* out) const;
  // Like list(), but returns kUnlisted unless the rows already exist as a list of at most `most` entries.
  std::size_t list_ready(std::size_t segment, const index::Block& block, std::size_t most, index::Row* out) const;

  bool contains(index::Row row) const;

  // Calls visit(segment, row within it), by rising row.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t s = 0; s < matchers_.size(); ++s) {
      const index::Segment& segment = index_.segments[s];
      for (std::uint32_t number = 0; number < segment.rows->blocks(); ++number) {
        if (!may_hold(s, number)) continue;
        const index::Block block = segment.rows->block(number);
        index::for_each_bit(mask(s, block), [&](std::uint32_t slot) { visit(segment, block.first + slot); });
      }
    }
  }

  std::vector<index::Row> rows() const;
  // Returns rows() if there are at most `few`, unless finding that out would take about as long as a search.
  std::optional<std::vector<index::Row>> rows_if_at_most(std::size_t few) const;

  bool may_hold(std::size_t segment, std::uint32_t block) const {
    if (!listed_.empty()) return listed_[segment].starts[block] < listed_[segment].starts[block + 1];
    const auto blocks = matchers_[segment].blocks();
    return blocks.empty() || index::test_bit(blocks, block);
  }

 private:
  struct Listed {
    std::vector<std::uint32_t> starts;  // For each block, and then the end.
    std::vector<index::Row> rows;
  };

  const index::Snapshot& snapshot_;
  const index::VectorIndex& index_;
  bool filtered_;
  std::vector<index::SpaceCatalog::Entry> spaces_;  // Keeps the matchers' codes alive.
  std::vector<Matcher> matchers_;                   // For each segment.
  std::vector<Listed> listed_;                      // Likewise, once prepared.
  std::vector<std::uint32_t> cells_;                // Once prepared.
};

}  // namespace whyvec::query
