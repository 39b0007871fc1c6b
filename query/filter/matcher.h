#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "compute/earth.h"
#include "index/bits.h"
#include "index/codes.h"
#include "index/columns.h"
#include "index/rows.h"
#include "query/filter/filter_program.h"

namespace whyvec::query {

// A set of one segment's rows, evaluated a block at a time, and only for the blocks that a query visits.
class Matcher {
 public:
  static Matcher all_of(std::vector<Matcher> parts, const index::Rows& rows);  // With no parts: every row.
  static Matcher any_of(std::vector<Matcher> parts, const index::Rows& rows);  // With no parts: no row.
  static Matcher not_of(Matcher part, const index::Rows& rows);
  static Matcher above(const index::Postings& postings, float threshold, const index::Rows& rows);
  static Matcher in_ranks(const index::Column& column, std::vector<index::RankRange> ranges, const index::Rows& rows);
  static Matcher in_region(const compute::Region& region, const index::Rows& rows);
  static Matcher listed(std::span<const index::Row> members, const index::Rows& rows);

  // An upper bound on the set's size.
  std::size_t most() const { return most_; }

  // A bit for each block that may hold a member. Empty where any block may.
  std::span<const std::uint64_t> blocks() const { return blocks_; }

  void prefetch(const index::Block& block) const;

  // Clears the bits of the block's rows that are not in the set.
  void narrow(const index::Block& block, index::Mask& mask) const;

  bool contains(const index::Rows& rows, index::Row row) const;

  // Like Postings::list(). Returns kUnlisted unless the set is a single concept without a usable bitmap.
  std::size_t list(const index::Block& block, std::size_t most, index::Row* out) const {
    const auto* node = std::get_if<Concept>(&node_);
    if (node == nullptr || node->postings.reads_flat(node->threshold)) return index::kUnlisted;
    return node->postings.list(block, node->threshold, most, out);
  }

  // All members, in rising order. It takes time in proportion to most(), unless the set is a union or a complement.
  std::vector<index::Row> members(const index::Rows& rows) const;
  // Whether most() is the set's size.
  bool is_counted() const { return least_ == most_; }

  // The steps that the program jumps to for a member, and for any other row.
  struct Exits {
    std::int32_t if_true = FilterStep::kPass;
    std::int32_t if_false = FilterStep::kFail;
  };

  // Appends steps that test for membership, and returns the first. The index data that they read stays on the GPU.
  std::int32_t compile(compute::Gpu& gpu, const index::Rows& rows, Exits exits, FilterProgram& program) const;

 private:
  struct Combination {
    enum class Operator : std::uint8_t { kAll, kAny, kNot } op;
    std::vector<Matcher> parts;
  };
  struct Concept {
    index::Postings postings;
    float threshold;
  };
  struct Ranks {
    const index::Column* column;
    std::vector<index::RankRange> ranges;
  };
  struct Inside {
    index::Array<Location> locations;
    compute::Region region;
  };
  using Node = std::variant<Combination, Concept, Ranks, Inside, index::Bits>;

  Matcher(Node node, std::size_t least, std::size_t most, std::vector<std::uint64_t> blocks);
  static void join_ranges(std::vector<Matcher>& parts, const index::Rows& rows);
  index::Mask members_in(const index::Block& block) const;  // Not for a Combination.
  void keep_members(const index::Rows& rows, std::vector<index::Row>& some) const;
  void add_rows(std::span<const index::Row> members, const index::Rows& rows);
  void fill_step(compute::Gpu& gpu, const index::Rows& rows, FilterStep& step, std::vector<std::uint64_t>& words) const;

  Node node_;
  std::size_t least_;  // A lower bound on the size, which gives the complement its upper bound.
  std::size_t most_;
  std::vector<std::uint64_t> blocks_;
};

}  // namespace whyvec::query
