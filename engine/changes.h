#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "index/snapshot.h"
#include "storage/records.h"
#include "whyvec/batch.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// The net effect of a batch, after its changes have been applied in order.
struct Changes {
  struct Written {
    std::string record;
    std::span<const float> vector;  // Points into the batch or the snapshot.
  };
  struct Pair {
    IdPair ids;
    bool own = false;
  };

  std::vector<storage::SequenceNumber> removed_items;  // Includes replaced and updated items.
  std::set<storage::SequenceNumber> erased_pairs;
  std::vector<storage::SequenceNumber> removed_pairs;  // The erased pairs that need a tombstone of their own.

  std::vector<Written> updated;  // Items with an unchanged vector, which keep their pairs.
  std::vector<Written> fresh;    // Items with a new vector, which need neighbours.
  std::map<IdPair, Pair> pairs;  // To be written, by their sorted ids.

  std::vector<storage::ItemChange> journal;
  WriteResult result;
};

// Validates the batch and computes its net effect. It modifies only the id numbering in `manifest`.
Changes resolve(const Batch& batch, const index::Snapshot& snapshot, storage::Manifest& manifest);

}  // namespace whyvec::engine
