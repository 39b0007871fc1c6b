#include "query/exemplars.h"

#include <algorithm>
#include <utility>

#include "query/anchored_search.h"
#include "query/explain.h"
#include "query/names.h"
#include "query/pair_search.h"
#include "query/search.h"
#include "query/shortlist.h"

namespace whyvec::query {

using index::Row;

std::vector<Exemplar> exemplars(const index::Snapshot& snapshot, Row a, Row b, const ExemplarOptions& options,
                                const compute::Job& job) {
  check_k(options.k);
  const concepts::Breakdown asked = break_down(snapshot, a, b);
  const Selection selection(snapshot, options.where);
  const Sameness sameness(snapshot, options.distinct.empty()
                                        ? snapshot.settings.distinct
                                        : find_field(snapshot, options.distinct, ErrorCode::kInvalidArgument));
  if (options.k == 0) return {};
  Shortlist shortlist(sameness, {a, b}, options.k, options.anchor);
  if (options.anchor) {
    search_anchored(selection, {a, b}, asked, options.exact, job, shortlist);
  } else {
    search_pairs(selection, concepts::explanation_vector(asked).view(), options.exact, shortlist);
  }

  std::vector<Exemplar> result;
  for (const Candidate& candidate : shortlist.chosen()) {
    const auto [first, second] = candidate.ends;
    const concepts::Breakdown found = break_down(snapshot, first, second);
    Exemplar& exemplar = result.emplace_back(std::string(snapshot.id(first)), std::string(snapshot.id(second)),
                                             concepts::agreement(asked, found), found.score);
    exemplar.reasons = snapshot.sae().explanation(found, options.reasons).reasons;
  }
  std::ranges::stable_sort(result, std::greater{}, &Exemplar::agreement);
  return result;
}

}  // namespace whyvec::query
