#pragma once

#include <string>
#include <vector>

#include "compute/job.h"
#include "storage/folder.h"

namespace whyvec::engine {

struct Findings {
  std::vector<std::string> in_records;
  std::vector<std::string> in_index;  // Rebuilding the index fixes these.
  bool outdated = false;              // The index files are an earlier version's.
};

// Reads every byte of a store, and compares the index with the records.
Findings verify(const storage::StoreFolder& folder, const compute::Job& job);

}  // namespace whyvec::engine
