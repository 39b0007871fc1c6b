// Resolves the names of concepts and fields in a query.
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

// Returns the concepts in a filter condition, each with the threshold that an activation must exceed. A name that
// compaction has dropped gives no concepts.
NamedConcepts concepts_of(const index::Snapshot& snapshot, const Filter& filter);

// Whether unknown fields must be accepted, because the store is one shard of several or has never had an item.
bool takes_any_field(const index::Snapshot& snapshot);

// Returns the store's spelling of a field, ignoring case. "id" gives the empty name, which denotes the ids, unless a
// field has exactly that spelling. Throws `code` with a suggestion if the store has never had the field.
std::string find_field(const index::Snapshot& snapshot, std::string_view name, ErrorCode code);
std::string find_field(std::vector<std::string> fields, std::string_view name, ErrorCode code);

// In concept('keyword:wing'), which passes the items that have the word.
inline constexpr std::string_view kKeywordPrefix = "keyword:";

// Returns the fields to look for keywords in, as find_field() spells them: those chosen, or else the store's, or else
// "text". Throws `code` if there are none.
std::vector<std::string> keyword_fields(const index::Snapshot& snapshot, std::span<const std::string> chosen,
                                        ErrorCode code);

// The same defaults as users write them. There may be none.
std::vector<std::string> default_keyword_fields(const index::Snapshot& snapshot);

struct Tally {
  std::size_t items = 0;
  double sum = 0;  // Of their activations.

  double mean() const { return items > 0 ? sum / static_cast<double>(items) : 0; }
};

// Returns a tally for each concept of a space. Uses stored totals, so it reads only the codes of removed rows.
std::vector<Tally> tallies(const index::Snapshot& snapshot, const ConceptSpace& space);

// Over the items that have the concept, or 0 if none has. Percentiles are interpolated linearly.
float mean_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k);
float percentile_activation(const index::Snapshot& snapshot, const ConceptSpace& space, compute::ConceptNumber k,
                            double percent);

}  // namespace whyvec::query
