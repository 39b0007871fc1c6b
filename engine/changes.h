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
    compute::Floats vector;  // Points into the batch or the snapshot.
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
  std::vector<WriteResult> results;  // For each batch.
};

// Validates the batches and computes their net effect, as if they were one. It modifies only the id numbering in
// `manifest`.
Changes resolve(std::span<const Batch* const> batches, const index::Snapshot& snapshot, storage::Manifest& manifest);

// Whether the batch gives any item a value of the field.
bool sets_field(const Batch& batch, std::string_view field);

}  // namespace whyvec::engine
