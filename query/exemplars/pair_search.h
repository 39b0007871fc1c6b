#pragma once

#include "compute/sparse.h"
#include "query/exemplars/pair_projections.h"
#include "query/exemplars/shortlist.h"
#include "query/filter/selection.h"

namespace whyvec::query {

// Fills the shortlist with the stored pairs whose explanation vectors agree best with `explanation`, and whose ends are
// both selected. Searches beyond the `proposed` pairs only if a better pair may lie outside them.
void search_pairs(const Selection& selection, compute::SparseView explanation, bool exact,
                  const ProposedPairs& proposed, Shortlist& shortlist);

}  // namespace whyvec::query
