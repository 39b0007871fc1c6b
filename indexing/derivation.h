// Derives the records of new items: their codes and their pairs. Builds and writes share this.
#pragma once

#include <span>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/records.h"

namespace whyvec::indexing {

// Encodes the last segment's items from sequence number `first` on. The snapshot must have a dictionary.
void put_codes(const index::Snapshot& snapshot, storage::SequenceNumber first, storage::Sink& sink,
               const compute::Job& job);

struct GivenPair {
  index::Row a = 0;
  index::Row b = 0;
  bool own = false;
};

// Writes the given pairs, and pairs the last segment's items from sequence number `first` on with their neighbours.
// Takes sequence numbers from the snapshot's manifest. If a pair is repeated, only its first occurrence is written.
void put_pairs(index::Snapshot& snapshot, std::span<const GivenPair> given, storage::SequenceNumber first,
               storage::Sink& sink, const compute::Job& job);

}  // namespace whyvec::indexing
