#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/batch.h"

namespace whyvec::engine {

// As Store::give() takes them.
struct ExternalChange {
  std::span<const GivenSpace> spaces;
  const CodesById& codes;
  std::span<const std::string> dropped;
};

// Checks the change, and changes the spaces of a snapshot that is not shared yet. Returns the changes to its items.
Batch give(const ExternalChange& change, index::Snapshot& snapshot);

}  // namespace whyvec::engine
