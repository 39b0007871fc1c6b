#pragma once

#include <span>

#include "index/snapshot.h"
#include "whyvec/item.h"

namespace whyvec::engine {

// A snapshot that also has those of the items that this one lacks, in memory and with no pairs.
index::Snapshot with_foreign_items(const index::Snapshot& snapshot, std::span<const Item> items);

}  // namespace whyvec::engine
