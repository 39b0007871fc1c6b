#pragma once

#include <cstddef>

#include "engine/devices.h"
#include "engine/loading.h"
#include "storage/folder.h"
#include "whyvec/item.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::engine {

struct Recipe {
  ItemSource& items;
  const BuildOptions& options;
  std::size_t dimensions = 0;   // Given only to allow a store without items.
  SharedSnapshot like;          // The store whose settings, names and user pairs are kept.
  bool own_items = false;       // The items are those of `like`.
  bool keep_dictionary = true;  // Reuse the dictionary of `like`.
  SharedSnapshot replaced;      // The target as it was at the start, unless it is absent or unreadable.
  compute::Job job{options.threads, options.progress, gpu_for(options.device)};
};

// Fills in `like` and `replaced` from the options.
Info build(const storage::StoreFolder& target, ItemSource& items, const BuildOptions& options,
           std::size_t dimensions = 0);

Info build(const storage::StoreFolder& target, const Recipe& recipe);

}  // namespace whyvec::engine
