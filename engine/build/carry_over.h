// What a new build takes over from an older store.
#pragma once

#include <span>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/batch.h"
#include "whyvec/dictionary.h"

namespace whyvec::engine {

// The items that differ between two snapshots of one generation, as whole-item changes.
std::vector<storage::ItemChange> changes_between(const index::Snapshot& before, const index::Snapshot& after);

// Adds operations to `batch` that replay the changes on `successor`, with the values in `latest`. An item that
// `successor` lacks is copied whole.
void carry_items(std::span<const storage::ItemChange> changes, const index::Snapshot& latest,
                 const index::Snapshot& successor, Batch& batch);

// Adds to `batch` each user pair of `old` whose items are both in `successor`.
void carry_pairs(const index::Snapshot& old, const index::Snapshot& successor, Batch& batch);

// Maps the names of `old` to `successor`'s concepts. If the dictionaries differ, a name moves to the concept with the
// most similar direction, if one is close enough. Its new threshold passes the same share of the items. Automatic
// names are then left out, to be learned again.
std::vector<ConceptName> carry_names(const index::Snapshot& old, const index::Snapshot& successor,
                                     const compute::Job& job);

// Maps the ignored concepts of `old` to `successor`'s. A concept may have been split, so it maps to all similar ones.
std::vector<compute::ConceptNumber> carry_ignored(const index::Snapshot& old, const index::Snapshot& successor);

}  // namespace whyvec::engine
