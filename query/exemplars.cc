#include "query/exemplars.h"

#include <algorithm>
#include <utility>

#include "query/anchored_search.h"
#include "query/explain.h"
#include "query/names.h"
#include "query/pair_projections.h"
#include "query/pair_search.h"
#include "query/search.h"

namespace whyvec::query {
namespace {

std::vector<Exemplar> describe(const index::Snapshot& snapshot, const Shortlist& shortlist,
                               const concepts::Breakdown& asked, std::size_t reasons) {
  std::vector<Exemplar> result;
  for (const Candidate& candidate : shortlist.chosen()) {
    const auto [first, second] = candidate.ends;
    const concepts::Breakdown found = break_down(snapshot, first, second);
    Exemplar& exemplar = result.emplace_back(std::string(snapshot.id(first)), std::string(snapshot.id(second)),
                                             concepts::agreement(asked, found), found.score);
    exemplar.reasons = snapshot.sae().explanation(found, reasons).reasons;
  }
  std::ranges::stable_sort(result, std::greater{}, &Exemplar::agreement);
  return result;
}

}  // namespace

void exemplars(const index::Snapshot& snapshot, std::span<const IdPair> pairs, const ExemplarOptions& options,
               const compute::Job& job, std::span<std::vector<Exemplar>> out, const Taken& taken) {
  check_k(options.k);
  std::vector<index::Pairs::Ends> ends(pairs.size());
  std::vector<concepts::Breakdown> asked(pairs.size());
  std::vector<compute::SparseVector> explanations(pairs.size());
  job.parallel_for(pairs.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    ends[i] = {snapshot.require(pairs[i].first), snapshot.require(pairs[i].second)};
    asked[i] = break_down(snapshot, ends[i][0], ends[i][1]);
    explanations[i] = concepts::explanation_vector(asked[i]);
  });
  const Selection selection(snapshot, options.where);
  const Sameness sameness(snapshot, options.distinct.empty()
                                        ? snapshot.settings.distinct
                                        : find_field(snapshot, options.distinct, ErrorCode::kInvalidArgument));
  if (options.k == 0 || pairs.empty()) return;

  // FAISS's indexes on a GPU cannot filter.
  const bool projected = job.gpu() != nullptr && !options.anchor && !options.exact && !selection.filtered();
  const auto proposed =
      projected ? propose_pairs(snapshot, explanations, options.k, job) : std::vector<ProposedPairs>(pairs.size());
  const compute::Job each(pairs.size() == 1 ? job.threads() : 1);
  job.parallel_for(pairs.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    Shortlist shortlist(sameness, ends[i], options.k, options.anchor, taken);
    if (options.anchor) {
      search_anchored(selection, ends[i], asked[i], options.exact, each, shortlist);
    } else {
      search_pairs(selection, explanations[i].view(), options.exact, proposed[i], shortlist);
    }
    out[i] = describe(snapshot, shortlist, asked[i], options.reasons);
  });
}

}  // namespace whyvec::query
