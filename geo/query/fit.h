#pragma once

#include "compute/job.h"
#include "geo/concepts/fitting.h"
#include "index/snapshot.h"
#include "whyvec/geo.h"

namespace whyvec::query {

concepts::geo::Fit fit_geo(const index::Snapshot& snapshot, const GeoOptions& options, const compute::Job& job);

}  // namespace whyvec::query
