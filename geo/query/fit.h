#pragma once

#include "compute/job.h"
#include "geo/concepts/fitting.h"
#include "index/snapshot.h"
#include "whyvec/geo.h"

namespace whyvec::query {

// Gathers a snapshot's items and concepts, and fits a geographic model to them.
concepts::geo::Fit fit_geo(const index::Snapshot& snapshot, const GeoOptions& options, const compute::Job& job);

}  // namespace whyvec::query
