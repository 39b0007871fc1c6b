#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

std::vector<ConceptSummary> list_concepts(const index::Snapshot& snapshot);

// As StoredItem::concepts and StoredItem::other_concepts.
std::vector<Activation> concepts_of_item(const index::Snapshot& snapshot, index::Row row);
std::vector<Activation> other_concepts(const index::Snapshot& snapshot, index::Row row);

std::vector<ConceptDetail> inspect(const index::Snapshot& snapshot, std::string_view name, std::size_t k);

}  // namespace whyvec::query
