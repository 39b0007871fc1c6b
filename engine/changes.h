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

// What a batch comes to, once its changes have been applied to each other in order.
struct Changes {
  struct Written {
    std::string record;
    std::span<const float> vector;  // In the batch or the snapshot.
  };
  struct Pair {
    IdPair ids;
    bool own = false;
  };

  std::vector<storage::SequenceNumber> removed_items;  // Replaced and updated ones too.
  std::set<storage::SequenceNumber> erased_pairs;
  std::vector<storage::SequenceNumber> removed_pairs;  // Those among them that go though their items may stay.

  std::vector<Written> updated;  // They keep their pairs.
  std::vector<Written> fresh;    // They need neighbours.
  std::map<IdPair, Pair> pairs;  // To be written, by their sorted ids.

  std::vector<storage::ItemChange> journal;
  WriteResult result;
};

// "maker" stands for itself and for "maker.name", as an object does for its members.
bool is_part_of(std::string_view field, std::string_view whole);

// Checks the batch, and changes nothing but the count of numbered ids in `manifest`.
Changes resolve(const Batch& batch, const index::Snapshot& snapshot, storage::Manifest& manifest);

}  // namespace whyvec::engine
