#pragma once

#include <string_view>

#include "compute/job.h"
#include "concepts/groups.h"
#include "index/snapshot.h"
#include "query/explain/reasons.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// Of the whole items, with any ignored concepts. Stored pairs have these.
concepts::Breakdown break_down(const index::Snapshot& snapshot, index::Row a, index::Row b);

std::vector<Explanation> explain_pairs(const index::Snapshot& snapshot, std::span<const IdPair> pairs,
                                       std::size_t reasons, const compute::Job& job);

Explanation explain_in_space(const index::Snapshot& snapshot, std::string_view title, std::string_view a,
                             std::string_view b, std::size_t reasons);

// Returns the filter in `with` or `against`, or an empty one. Throws if both are set.
std::string_view other_group(const GroupOptions& options);

// Throws kNotFound for a group that has no items, or only one.
[[noreturn]] void reject_group(std::string_view filter, bool empty);

// Looks up rows less their ignored concepts. A result is valid until the same thread has looked up two more.
concepts::ItemAt stripped_items(const index::Snapshot& snapshot);

// Reads at most about `most` of the rows.
Profile profile_of(const index::Snapshot& snapshot, std::span<const index::Row> rows, std::size_t most = kAll);
Profile mean_of(const std::vector<Profile>& parts, bool equally = false);  // Weighted by their items, or equally.
Profile profile_of_all(const index::Snapshot& snapshot);                   // It has no embedding.

GroupExplanation explain_group(const index::Snapshot& snapshot, std::string_view group, const GroupOptions& options,
                               const compute::Job& job);

}  // namespace whyvec::query
