// Learned names and own concepts are made of items, and must not outlast them. A write marks those that it may have
// left without their items, and compaction reviews them.
#pragma once

#include <span>

#include "index/snapshot.h"
#include "storage/records.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// Marks in `after`, which is not shared yet, what was made of the items that a write took out of `before`.
void mark_for_review(const index::Snapshot& before, std::span<const storage::SequenceNumber> removed,
                     index::Snapshot& after, storage::Sink& sink);

// Drops the marked names that no item bears, and makes the marked concepts anew. Changes the snapshot, which is not
// shared yet, and writes its records.
CompactionResult scrub(index::Snapshot& snapshot, storage::Sink& sink);

}  // namespace whyvec::engine
