#pragma once

#include <span>

#include "index/snapshot.h"
#include "whyvec/item.h"

namespace whyvec::engine {

// Copies the snapshot, and adds the items that it lacks as an in-memory segment without pairs.
index::Snapshot with_foreign_items(const index::Snapshot& snapshot, std::span<const Item> items);

}  // namespace whyvec::engine
