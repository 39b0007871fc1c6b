#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "compute/job.h"
#include "concepts/importance.h"

namespace whyvec::concepts {

struct GroupBreakdown : Breakdown {
  bool sampled = false;
  double standard_error = 0;  // The largest among the score and the importances.
};

using ItemAt = std::function<Encoded(std::uint32_t item)>;

// The mean breakdown over all pairs (a in `first`, b in `second`, a != b), of which there must be one. Both lists are
// sorted. Exact and linear in time under cosine and dot; under l2, large groups are sampled.
GroupBreakdown break_down_groups(const Autoencoder& autoencoder, Metric metric, std::span<const std::uint32_t> first,
                                 std::span<const std::uint32_t> second, const ItemAt& item_at, const compute::Job& job);

// a less b, concept by concept.
GroupBreakdown contrast(const GroupBreakdown& a, const GroupBreakdown& b);

}  // namespace whyvec::concepts
