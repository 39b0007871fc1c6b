#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/options.h"

namespace whyvec::query {

// The names that metadata or a vocabulary suggests, by concept number, for the concepts that the user has not named.
// None is a name that was given or learned before, since that would change what a filter means.
std::vector<ConceptName> suggest_names(const index::Snapshot& snapshot, const NamingOptions& options,
                                       const compute::Job& job);

}  // namespace whyvec::query
