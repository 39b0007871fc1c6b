#pragma once

#include "index/snapshot.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

Listing list(const index::Snapshot& snapshot, const ListOptions& options);

}  // namespace whyvec::query
