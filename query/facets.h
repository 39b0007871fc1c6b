#pragma once

#include <vector>

#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// As Store::facets(), for these live rows.
Facets count_facets(const index::Snapshot& snapshot, std::vector<index::Row> rows, const FacetOptions& options);

}  // namespace whyvec::query
