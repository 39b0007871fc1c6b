// Learned names and user-defined concepts are derived from items, so they must not outlive those items. A write marks
// the ones that may have lost their source, and compaction reviews them.
#pragma once

#include <span>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/records.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// Marks in the unpublished snapshot `after` the names and concepts derived from the items removed from `before`.
void mark_for_review(const index::Snapshot& before, std::span<const storage::SequenceNumber> removed,
                     index::Snapshot& after, storage::Sink& sink);

// Drops the phrases and the marked names that occur in no live item, and recomputes the marked concepts. It updates the
// unpublished snapshot and writes the changed records.
CompactionResult scrub(index::Snapshot& snapshot, storage::Sink& sink, const compute::Job& job);

}  // namespace whyvec::engine
