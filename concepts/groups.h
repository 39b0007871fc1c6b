#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "compute/job.h"
#include "concepts/importance.h"

namespace whyvec::concepts {

struct GroupBreakdown : Breakdown {
  bool sampled = false;
  double standard_error = 0;  // The largest among the score and the importances.
  double pairs = 0;           // That these are the means of.
};

using ItemAt = std::function<Encoded(std::uint32_t item)>;

// The mean breakdown over all pairs (a in `first`, b in `second`, a != b), of which there must be one. Both lists are
// sorted. Exact and linear in time under cosine and dot; under l2, large groups are sampled. So are
// any of more than `sample` items.
GroupBreakdown break_down_groups(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> first,
                                 std::span<const std::uint32_t> second, std::size_t sample, const ItemAt& item_at,
                                 const compute::Job& job);

// ---- Its steps, for groups that are not all in one place.

// Of the embeddings, at unit length under cosine. There must be one.
std::vector<double> sum_of(std::span<const std::uint32_t> group, Metric metric, const ItemAt& item_at,
                           const compute::Job& job);

struct Others {
  std::span<const std::uint32_t> here;  // Those that item_at() knows.
  std::size_t count = 0;
  std::span<const double> sum;
};

// What `group` brings to its pairs with the others, under cosine or dot. Each of those counts as half a pair.
GroupBreakdown halves_of(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> group,
                         const Others& others, const ItemAt& item_at, const compute::Job& job);

inline constexpr std::size_t kSampledPairs = 50'000;

// Positions in two groups of these sizes: all pairs, or `sample` of them if there are more than `most`.
struct Draw {
  std::vector<std::array<std::size_t, 2>> pairs;
  bool sampled = false;
};
Draw draw_pairs(std::size_t first, std::size_t second, std::size_t sample, std::size_t most = kSampledPairs);

// `ends` has two items for each pair.
GroupBreakdown break_down_pairs(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> ends,
                                bool sampled, const ItemAt& item_at, const compute::Job& job);

// a less b, concept by concept.
GroupBreakdown contrast(const GroupBreakdown& a, const GroupBreakdown& b);

}  // namespace whyvec::concepts
