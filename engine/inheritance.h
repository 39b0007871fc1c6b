// What a new build takes over from an older store.
#pragma once

#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/batch.h"
#include "whyvec/dictionary.h"

namespace whyvec::engine {

// Adds to `batch` what turned the items of `before` into those of `after`, two states of one generation.
void carry_items(const index::Snapshot& before, const index::Snapshot& after, const index::Snapshot& heir,
                 Batch& batch);

// Adds to `batch` the users' pairs of `old` whose items `heir` has.
void carry_pairs(const index::Snapshot& old, const index::Snapshot& heir, Batch& batch);

// The names of `old`, for `heir`'s concepts. Under another dictionary a name goes to the concept that points the same
// way, if there is one, with a threshold that passes the same share of the items.
std::vector<ConceptName> carry_names(const index::Snapshot& old, const index::Snapshot& heir, const compute::Job& job);

}  // namespace whyvec::engine
