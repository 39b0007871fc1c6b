// The records that follow from new items: their codes and their pairs. Builds and writes share this.
#pragma once

#include <span>

#include "compute/job.h"
#include "index/snapshot.h"
#include "storage/records.h"

namespace whyvec::indexing {

// Encodes the last segment's items from serial `first` on. The snapshot must have a dictionary.
void put_codes(const index::Snapshot& snapshot, storage::Serial first, storage::Sink& sink, const compute::Job& job);

struct GivenPair {
  index::Row a = 0;
  index::Row b = 0;
  bool own = false;
};

// Writes the given pairs, and pairs the last segment's items from serial `first` on with their neighbours. Takes
// serials from the snapshot's settings. A pair is written once, as it first comes.
void put_pairs(index::Snapshot& snapshot, std::span<const GivenPair> given, storage::Serial first, storage::Sink& sink,
               const compute::Job& job);

}  // namespace whyvec::indexing
