// From a place to its concepts, and to the items that look like it.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/geo.h"

namespace whyvec::query {

// The axes with this name or number. The prefix "geo:" is optional.
std::vector<concepts::Space::Member> find_axes(const concepts::geo::Subspace& subspace, std::string_view name);

bool knows(const concepts::geo::Subspace& subspace, const Area& area);

std::vector<PlaceConcepts> concepts_at(const index::Snapshot& snapshot, std::span<const Area> areas, std::size_t k,
                                       const compute::Job& job);

std::vector<SearchResult> search_like(const index::Snapshot& snapshot, std::span<const Area> areas,
                                      const SearchOptions& options, const compute::Job& job);

}  // namespace whyvec::query
