#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/batch.h"

namespace whyvec::engine {

// The arguments of Store::give().
struct ExternalChange {
  std::span<const GivenSpace> spaces;
  const CodesById& codes;
  std::span<const std::string> dropped;
};

// Validates the change and applies it to an unpublished snapshot's spaces. Returns the batch that recodes the items.
Batch give(const ExternalChange& change, index::Snapshot& snapshot);

}  // namespace whyvec::engine
