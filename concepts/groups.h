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
  double pairs = 0;           // The number of pairs that were averaged.
};

using ItemAt = std::function<Encoded(std::uint32_t item)>;

// Returns the mean breakdown over all pairs (a in `first`, b in `second`, a != b). Both lists must be sorted, and at
// least one pair must exist. Exact and linear in time under cosine and dot. Pairs are sampled for large groups under
// l2, and for any group of more than `sample` items.
GroupBreakdown break_down_groups(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> first,
                                 std::span<const std::uint32_t> second, std::size_t sample, const ItemAt& item_at,
                                 const compute::Job& job);

// ---- The steps of break_down_groups(), for groups that span shards.

// Of the embeddings, at unit length under cosine. There must be one.
std::vector<double> sum_of(std::span<const std::uint32_t> group, Metric metric, const ItemAt& item_at,
                           const compute::Job& job);

struct Others {
  std::span<const std::uint32_t> here;  // The members that item_at() can look up.
  std::size_t count = 0;
  std::span<const double> sum;
};

// Returns `group`'s half of its pairs with `others`, under cosine or dot. Each pair counts as half a pair.
GroupBreakdown halves_of(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> group,
                         const Others& others, const ItemAt& item_at, const compute::Job& job);

inline constexpr std::size_t kSampledPairs = 50'000;

// Pairs of positions in two groups of these sizes: all pairs, or a `sample` if there are more than `most`.
struct Draw {
  std::vector<std::array<std::size_t, 2>> pairs;
  bool sampled = false;
};
Draw draw_pairs(std::size_t first, std::size_t second, std::size_t sample, std::size_t most = kSampledPairs);

// `ends` has two items for each pair.
GroupBreakdown break_down_pairs(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> ends,
                                bool sampled, const ItemAt& item_at, const compute::Job& job);

// Returns a + factor b, concept by concept.
GroupBreakdown combined(const GroupBreakdown& a, double factor, const GroupBreakdown& b);

}  // namespace whyvec::concepts
