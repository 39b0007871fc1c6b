#pragma once

#include "compute/job.h"
#include "concepts/importance.h"
#include "query/exemplars/shortlist.h"
#include "query/filter/selection.h"

namespace whyvec::query {

// Fills the shortlist with the pairs (query[0], selected item) that agree best with the query pair's breakdown `asked`.
void search_anchored(const Selection& selection, index::Pairs::Ends query, const concepts::Breakdown& asked, bool exact,
                     const compute::Job& job, Shortlist& shortlist);

}  // namespace whyvec::query
