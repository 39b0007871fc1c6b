// What the names in a query stand for.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "concepts/space.h"
#include "index/snapshot.h"
#include "query/filter/filter.h"

namespace whyvec::query {

using index::ConceptSpace;
using index::NamedConcepts;

// Those of a condition on a concept, each with the activation that passes when it is exceeded. A name that
// compaction has dropped stands for none.
NamedConcepts concepts_of(const index::Snapshot& snapshot, const Filter& filter);

// Whether the store cannot tell a field from a typing error: it is one shard of several, or has never had an item.
bool takes_any_field(const index::Snapshot& snapshot);

// The field as the store spells it, whatever the letter case. "id" gives the empty name of the ids, unless there is a
// field of that very spelling. Throws `code` with a suggestion, unless the store has had the field.
std::string find_field(const index::Snapshot& snapshot, std::string_view name, ErrorCode code);
std::string find_field(std::vector<std::string> fields, std::string_view name, ErrorCode code);

// The items that have a concept.
struct Tally {
  std::size_t items = 0;
  double sum = 0;  // Of their activations.

  double mean() const { return items > 0 ? sum / static_cast<double>(items) : 0; }
};

// For each concept of a space. It reads the codes of removed rows, and no others.
std::vector<Tally> tallies(const index::Snapshot& snapshot, const ConceptSpace& space);

// Over the items that have the concept, or 0 if none has. Percentiles are interpolated linearly.
float mean_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k);
float percentile_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k,
                            double percent);

}  // namespace whyvec::query
