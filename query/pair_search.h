#pragma once

#include "compute/sparse.h"
#include "query/selection.h"
#include "query/shortlist.h"

namespace whyvec::query {

// Fills the shortlist with the stored pairs whose explanation vectors agree best with `explanation`, and whose ends
// are both selected.
void search_pairs(const Selection& selection, compute::SparseView explanation, bool exact, Shortlist& shortlist);

}  // namespace whyvec::query
