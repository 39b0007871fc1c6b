#pragma once

#include <span>
#include <string>

#include "compute/job.h"
#include "geo/concepts/subspace.h"
#include "whyvec/geo.h"

namespace whyvec::query {

ConceptMap map_concepts(const concepts::geo::Subspace& subspace, std::span<const std::string> concepts,
                        const MapOptions& options, const compute::Job& job);

}  // namespace whyvec::query
