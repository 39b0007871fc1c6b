// What a new build takes over from an older store.
#pragma once

#include <span>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/batch.h"
#include "whyvec/dictionary.h"

namespace whyvec::engine {

// What turned the items of `before` into those of `after`, two states of one generation, as changes to whole items.
std::vector<storage::ItemChange> changes_between(const index::Snapshot& before, const index::Snapshot& after);

// Adds to `batch` what gives `successor` these changes, with the values that `latest` has. An item that `successor`
// lacks comes whole.
void carry_items(std::span<const storage::ItemChange> changes, const index::Snapshot& latest,
                 const index::Snapshot& successor, Batch& batch);

// Adds to `batch` the users' pairs of `old` whose items `successor` has.
void carry_pairs(const index::Snapshot& old, const index::Snapshot& successor, Batch& batch);

// The names of `old`, for `successor`'s concepts. Under another dictionary a name goes to the concept that points the
// same way, if there is one, with a threshold that passes the same share of the items.
std::vector<ConceptName> carry_names(const index::Snapshot& old, const index::Snapshot& successor,
                                     const compute::Job& job);

}  // namespace whyvec::engine
