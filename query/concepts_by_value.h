#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/results.h"

namespace whyvec::query {

// As Store::concepts_by(). An item with a list counts for each of its elements.
std::vector<ValueConcepts> concepts_by_value(const index::Snapshot& snapshot, std::string_view field, std::size_t k);

}  // namespace whyvec::query
