#pragma once

#include <vector>

#include "index/snapshot.h"

namespace whyvec::query {

// The items that `row` is to be paired with, nearest first. None is the same as it, or as another, by Sameness. An
// item amid thousands of copies may get fewer than the store asks for.
std::vector<index::Row> neighbours(const index::Snapshot& snapshot, index::Row row);

}  // namespace whyvec::query
