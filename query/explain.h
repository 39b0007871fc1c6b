#pragma once

#include <string_view>

#include "compute/job.h"
#include "concepts/importance.h"
#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

concepts::Breakdown break_down(const index::Snapshot& snapshot, index::Row a, index::Row b);

Explanation explain_pair(const index::Snapshot& snapshot, std::string_view a, std::string_view b, std::size_t reasons);

GroupExplanation explain_group(const index::Snapshot& snapshot, std::string_view group, const GroupOptions& options,
                               const compute::Job& job);

}  // namespace whyvec::query
