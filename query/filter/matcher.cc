#include "query/filter/matcher.h"

#include <algorithm>
#include <cassert>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "compute/select.h"

namespace whyvec::query {
namespace {

using index::Mask;
using index::Rows;

// Listing a set's members takes time, but lets a search skip blocks. It pays if at most one row in this many matches.
constexpr std::size_t kRare = 256;
constexpr std::size_t kRareInRegion = 64;

// Returns a bitmap with no block set. It is never empty, since an empty one means "any block".
std::vector<std::uint64_t> no_blocks(const Rows& rows) { return std::vector<std::uint64_t>(rows.blocks() / 64 + 1); }

}  // namespace

Matcher::Matcher(Node node, std::size_t least, std::size_t most, std::vector<std::uint64_t> blocks)
    : node_(std::move(node)), least_(least), most_(most), blocks_(std::move(blocks)) {}

// Intersects ranges on the same field, since the result may be selective even if neither bound is.
void Matcher::join_ranges(std::vector<Matcher>& parts, const Rows& rows) {
  for (auto part = parts.begin(); part != parts.end();) {
    const auto* ranks = std::get_if<Ranks>(&part->node_);
    const auto earlier = ranks == nullptr ? part : std::find_if(parts.begin(), part, [&](const Matcher& other) {
      const auto* node = std::get_if<Ranks>(&other.node_);
      return node != nullptr && node->column == ranks->column;
    });
    if (earlier == part) {
      ++part;
      continue;
    }
    std::vector<index::RankRange> common;
    for (const index::RankRange a : std::get<Ranks>(earlier->node_).ranges) {
      for (const index::RankRange b : ranks->ranges)
        common.push_back({std::max(a.first, b.first), std::min(a.end, b.end)});
    }
    *earlier = in_ranks(*ranks->column, std::move(common), rows);
    part = parts.erase(part);
  }
}

Matcher Matcher::all_of(std::vector<Matcher> parts, const Rows& rows) {
  join_ranges(parts, rows);
  if (parts.size() == 1) return std::move(parts[0]);
  std::ranges::stable_sort(parts, {}, &Matcher::most_);  // The rarest empties a mask soonest.
  std::vector<std::uint64_t> blocks;
  std::size_t least = rows.size();
  for (const Matcher& part : parts) {
    least -= std::min(least, rows.size() - part.least_);
    if (blocks.empty()) blocks = part.blocks_;
    std::ranges::transform(blocks, part.blocks_, blocks.begin(), std::bit_and{});
  }
  const std::size_t most = parts.empty() ? rows.size() : parts[0].most_;
  return {Combination{Combination::Operator::kAll, std::move(parts)}, least, most, std::move(blocks)};
}

Matcher Matcher::any_of(std::vector<Matcher> parts, const Rows& rows) {
  if (parts.size() == 1) return std::move(parts[0]);
  std::vector<std::uint64_t> blocks = no_blocks(rows);
  std::size_t least = 0;
  std::size_t most = 0;
  for (const Matcher& part : parts) {
    least = std::max(least, part.least_);
    most = std::min(most + part.most_, rows.size());
    if (part.blocks_.empty()) blocks.clear();
    std::ranges::transform(blocks, part.blocks_, blocks.begin(), std::bit_or{});
  }
  return {Combination{Combination::Operator::kAny, std::move(parts)}, least, most, std::move(blocks)};
}

Matcher Matcher::not_of(Matcher part, const Rows& rows) {
  const std::size_t least = rows.size() - std::min(part.most_, rows.size());
  const std::size_t most = rows.size() - part.least_;
  Combination node{Combination::Operator::kNot};
  node.parts.push_back(std::move(part));
  return {std::move(node), least, most, {}};
}

Matcher Matcher::above(const index::Postings& postings, float threshold, const Rows& rows) {
  assert(threshold >= 0);
  std::vector<std::uint64_t> blocks = no_blocks(rows);
  if (!postings.reads_flat(threshold)) compute::prefetch(postings.starts);
  std::ranges::transform(postings.directory, blocks.begin(), &index::DirectoryWord::blocks);
  return {Concept{postings, threshold}, threshold == 0 ? postings.count : 0, postings.count, std::move(blocks)};
}

Matcher Matcher::in_ranks(const index::Column& column, std::vector<index::RankRange> ranges, const Rows& rows) {
  std::erase_if(ranges, [](index::RankRange range) { return range.first >= range.end; });
  std::size_t count = 0;
  for (const index::RankRange range : ranges) count += column.count(range);
  constexpr std::size_t kMostRanges = 8;
  const bool has_elements = !ranges.empty() && ranges.back().end > column.of_kind(index::Kind::kElement).first;
  if (count > rows.size() / kRare && ranges.size() <= kMostRanges && column.ranks().size() > 0 && !has_elements) {
    return {Ranks{&column, std::move(ranges)}, count, count, {}};
  }
  Matcher result = listed({}, rows);
  for (const index::RankRange range : ranges) result.add_rows(column.rows(range), rows);
  return result;
}

Matcher Matcher::in_region(const compute::Region& region, const Rows& rows) {
  const auto candidates = rows.places().candidates(region.bounds());
  const index::Array<Location>& locations = rows.places().by_row();
  std::size_t count = 0;
  for (const auto run : candidates) count += run.size();
  if (count > rows.size() / kRareInRegion) return {Inside{locations, region}, 0, count, {}};
  std::vector<index::Row> members;
  for (const auto run : candidates) {
    for (const auto& entry : run) __builtin_prefetch(&locations.unchecked()[entry.row]);
    for (const auto& entry : run) {
      if (region.contains(locations[entry.row])) members.push_back(entry.row);
    }
  }
  return listed(members, rows);
}

Matcher Matcher::listed(std::span<const index::Row> members, const Rows& rows) {
  Matcher result(index::Bits(rows.size()), 0, 0, no_blocks(rows));
  result.add_rows(members, rows);
  return result;
}

void Matcher::add_rows(std::span<const index::Row> members, const Rows& rows) {
  auto& bits = std::get<index::Bits>(node_);
  for (const index::Row row : members) {
    most_ += bits.test(row) ? 0 : 1;
    bits.set(row);
    index::set_bit(blocks_, rows.block_of(row).number);
  }
  least_ = most_;
}

void Matcher::prefetch(const index::Block& block) const {
  if (const auto* node = std::get_if<Concept>(&node_)) return node->postings.prefetch(block, node->threshold);
  if (const auto* node = std::get_if<Ranks>(&node_))
    return compute::prefetch(node->column->ranks().unchecked().subspan(block.first, block.rows));
  if (const auto* node = std::get_if<Inside>(&node_))
    return compute::prefetch(node->locations.unchecked().subspan(block.first, block.rows));
  if (const auto* node = std::get_if<Combination>(&node_)) {
    for (const Matcher& part : node->parts) part.prefetch(block);
  }
}

void Matcher::narrow(const index::Block& block, Mask& mask) const {
  const auto* node = std::get_if<Combination>(&node_);
  if (node == nullptr) return index::intersect(mask, members_in(block));
  if (node->op == Combination::Operator::kAll) {
    for (const Matcher& part : node->parts) {
      if (&part != node->parts.data() && std::reduce(mask.begin(), mask.end(), std::uint64_t{0}, std::bit_or{}) == 0)
        return;
      part.narrow(block, mask);
    }
    return;
  }
  Mask rest = mask;  // The rows that no part has matched yet.
  for (const Matcher& part : node->parts) {
    Mask held = rest;
    part.narrow(block, held);
    index::subtract(rest, held);
  }
  node->op == Combination::Operator::kNot ? index::intersect(mask, rest) : index::subtract(mask, rest);
}

bool Matcher::contains(const Rows& rows, index::Row row) const {
  if (const auto* node = std::get_if<Combination>(&node_)) {
    const auto has_it = [&](const Matcher& part) { return part.contains(rows, row); };
    if (node->op == Combination::Operator::kAll) return std::ranges::all_of(node->parts, has_it);
    return std::ranges::any_of(node->parts, has_it) == (node->op == Combination::Operator::kAny);
  }
  if (const auto* node = std::get_if<Concept>(&node_)) return node->postings.is_above(rows, row, node->threshold);
  if (const auto* bits = std::get_if<index::Bits>(&node_)) return bits->test(row);
  if (const auto* node = std::get_if<Ranks>(&node_)) {
    const std::uint32_t rank = node->column->ranks()[row];
    return std::ranges::any_of(node->ranges, [&](auto range) { return rank >= range.first && rank < range.end; });
  }
  const auto& [locations, region] = std::get<Inside>(node_);
  return region.contains(locations[row]);
}

std::vector<index::Row> Matcher::members(const Rows& rows) const {
  if (const auto* node = std::get_if<Concept>(&node_)) return node->postings.list_all(rows, node->threshold);
  if (const auto* bits = std::get_if<index::Bits>(&node_)) return index::list_set_bits(bits->words(), most_);
  if (const auto* node = std::get_if<Ranks>(&node_)) {
    index::Bits bits(rows.size());
    for (const index::RankRange range : node->ranges) {
      for (const index::Row row : node->column->rows(range)) bits.set(row);
    }
    return index::list_set_bits(bits.words(), most_);
  }
  std::vector<index::Row> found;
  if (const auto* node = std::get_if<Combination>(&node_);
      node != nullptr && node->op == Combination::Operator::kAll && !node->parts.empty()) {
    found = node->parts[0].members(rows);
    for (const Matcher& part : node->parts | std::views::drop(1)) part.keep_members(rows, found);
    return found;
  }
  for (std::uint32_t number = 0; number < rows.blocks(); ++number) {
    if (!blocks_.empty() && !index::test_bit(blocks_, number)) continue;
    const index::Block block = rows.block(number);
    Mask mask = index::first_bits(block.rows);
    narrow(block, mask);
    index::for_each_bit(mask, [&](std::uint32_t slot) { found.push_back(block.first + slot); });
  }
  return found;
}

void Matcher::keep_members(const Rows& rows, std::vector<index::Row>& some) const {
  // Looking one row up in a posting list costs as much as listing this many of its entries.
  constexpr std::size_t kLookUp = 8;
  const auto keep_if = [&](const auto& holds) {
    std::size_t kept = 0;
    for (const index::Row row : some) kept += static_cast<std::size_t>(holds(some[kept] = row));
    some.resize(kept);
  };
  if (const auto* node = std::get_if<Concept>(&node_)) {
    if (node->postings.reads_flat(node->threshold))
      return keep_if([flat = node->postings.flat](index::Row row) { return index::test_bit(flat, row); });
    if (most_ < kLookUp * some.size()) {
      index::Bits bits(rows.size());
      for (const index::Row row : members(rows)) bits.set(row);
      return keep_if([&](index::Row row) { return bits.test(row); });
    }
  }
  if (const auto* node = std::get_if<Ranks>(&node_); node != nullptr && node->ranges.size() == 1) {
    return keep_if([ranks = node->column->ranks(), range = node->ranges[0]](index::Row row) {
      return ranks[row] - range.first < range.end - range.first;
    });
  }
  keep_if([&](index::Row row) { return contains(rows, row); });
}

Mask Matcher::members_in(const index::Block& block) const {
  if (const auto* node = std::get_if<Concept>(&node_)) return node->postings.above(block, node->threshold);
  if (const auto* bits = std::get_if<index::Bits>(&node_)) return bits->mask(block);
  Mask mask{};
  if (const auto* node = std::get_if<Ranks>(&node_)) {
    const auto ranks = node->column->ranks().read(block.first, block.rows);
    for (const index::RankRange range : node->ranges)
      compute::mark_in_range(ranks, range.first, range.end, mask.data());
  } else {
    const auto& [locations, region] = std::get<Inside>(node_);
    region.mark(locations.read(block.first, block.rows), mask);
  }
  return mask;
}

void Matcher::fill_step(compute::Gpu& gpu, const Rows& rows, FilterStep& step,
                        std::vector<std::uint64_t>& words) const {
  if (const auto* ranks = std::get_if<Ranks>(&node_)) {
    step.test = FilterStep::Test::kRank;
    step.ranks = ranks->column->ranks().on(gpu, rows.resident());
    for (const index::RankRange range : ranks->ranges) words.push_back(std::uint64_t{range.first} << 32U | range.end);
  } else if (const auto* inside = std::get_if<Inside>(&node_)) {
    words.resize(words.size() + index::words_for(rows.size()));
    inside->region.mark(inside->locations.all(), std::span(words).last(index::words_for(rows.size())));
  } else if (const auto* bits = std::get_if<index::Bits>(&node_)) {
    if (most_ >= bits->words().size()) {
      words.append_range(bits->words());
      return;
    }
    step.test = FilterStep::Test::kListed;
    index::for_each_bit(bits->words(), [&](index::Row row) { words.push_back(row); });
  } else {
    const auto& [postings, threshold] = std::get<Concept>(node_);
    const compute::Resident& resident = *postings.resident;
    if (postings.reads_flat(threshold)) {
      step.bits = resident.copy_of(gpu, postings.flat);
      return;
    }
    step.test = FilterStep::Test::kPosting;
    step.directory = resident.copy_of(gpu, postings.directory);
    step.starts = resident.copy_of(gpu, postings.starts);
    step.slots = postings.slots.on(gpu, resident);
    step.activations = threshold > 0 ? postings.activations.on(gpu, resident) : nullptr;
    step.threshold = threshold;
  }
}

std::int32_t Matcher::compile(compute::Gpu& gpu, const Rows& rows, Exits exits, FilterProgram& program) const {
  if (most_ == 0) return exits.if_false;
  if (const auto* node = std::get_if<Combination>(&node_)) {
    if (node->op == Combination::Operator::kNot)
      return node->parts[0].compile(gpu, rows, {exits.if_false, exits.if_true}, program);
    // Compile in reverse, since each part jumps to the next.
    std::int32_t& onward = node->op == Combination::Operator::kAll ? exits.if_true : exits.if_false;
    for (const Matcher& part : std::views::reverse(node->parts)) onward = part.compile(gpu, rows, exits, program);
    return onward;
  }
  FilterStep step{.if_true = exits.if_true,
                  .if_false = exits.if_false,
                  .first_word = static_cast<std::uint32_t>(program.words.size())};
  fill_step(gpu, rows, step, program.words);
  step.word_count = static_cast<std::uint32_t>(program.words.size()) - step.first_word;
  return program.add(step);
}

}  // namespace whyvec::query
