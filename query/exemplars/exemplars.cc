#include "query/exemplars/exemplars.h"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <utility>

#include "query/exemplars/anchored_search.h"
#include "query/exemplars/pair_projections.h"
#include "query/exemplars/pair_search.h"
#include "query/explain/explain.h"
#include "query/names.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

// The code's entries whose stored importance is at least `least`.
compute::SparseVector strong_part(compute::SparseView code, std::span<const index::Pairs::Component> explanation,
                                  int least) {
  compute::SparseVector part;
  for (const auto [k, weight] : explanation) {
    if (std::abs(weight) >= least && code.at(k) > 0) part.push_back(k, code.at(k));
  }
  return part;
}

// Returns a breakdown with at least the `reasons` most important parts. A stored explanation tells which those are,
// unless concepts are ignored, or reasons may be left out for lack of words.
concepts::Breakdown leading_parts(const index::Snapshot& snapshot, const Candidate& pair, const Subject& a,
                                  const Subject& b, std::size_t reasons) {
  if (pair.explanation == nullptr || snapshot.spaces.lexicon || !snapshot.spaces.ignored.empty())
    return break_down(snapshot, a, b);
  const compute::ExplanationCode code{pair.explanation, a.whole().code.numbers, b.whole().code.numbers};
  std::vector<index::Pairs::Component> explanation = code.components();
  if (reasons >= explanation.size()) return break_down(snapshot, a, b);
  std::ranges::sort(explanation, {}, &index::Pairs::Component::number);
  std::vector<int> strongest(std::max<std::size_t>(reasons, 1));
  std::ranges::partial_sort_copy(explanation | std::views::transform([](auto c) { return std::abs(c.weight); }),
                                 strongest, std::greater{});
  return concepts::break_down(snapshot.sae().autoencoder(), snapshot.manifest.metric,
                              {a.whole().embedding, strong_part(a.whole().code, explanation, strongest.back()).view()},
                              {b.whole().embedding, strong_part(b.whole().code, explanation, strongest.back()).view()});
}

std::vector<Exemplar> describe(const index::Snapshot& snapshot, std::span<const Candidate> chosen,
                               std::size_t reasons) {
  for (const Candidate& pair : chosen) {
    for (const index::Row end : pair.ends) {
      if (reasons > 0) snapshot.code(end).prefetch();
      __builtin_prefetch(snapshot.record(end).data());
    }
  }
  std::vector<Exemplar> result;
  result.reserve(chosen.size());
  for (const Candidate& pair : chosen) {
    if (reasons == 0 && snapshot.spaces.ignored.empty()) {
      result.push_back(
          {std::string(snapshot.id(pair.ends[0])), std::string(snapshot.id(pair.ends[1])), pair.agreement,
           ExactScore(snapshot.metric(), snapshot.vector(pair.ends[0])).unrounded(snapshot.vector(pair.ends[1]))});
      continue;
    }
    const Subject a(snapshot, pair.ends[0]);
    const Subject b(snapshot, pair.ends[1]);
    const concepts::Breakdown found = leading_parts(snapshot, pair, a, b, reasons);
    Hit explained;
    add_reasons(snapshot, a, b, found, reasons, explained);
    result.push_back({std::string(snapshot.id(pair.ends[0])), std::string(snapshot.id(pair.ends[1])), pair.agreement,
                      found.score, std::move(explained.reasons)});
  }
  return result;
}

}  // namespace

void exemplars(const index::Snapshot& snapshot, std::span<const IdPair> pairs, const ExemplarOptions& options,
               const compute::Job& job, std::span<std::vector<Exemplar>> out, const Taken& taken) {
  assert(out.size() >= pairs.size());
  check_k(options.k);
  std::vector<index::Pairs::Ends> ends(pairs.size());
  std::vector<concepts::Breakdown> asked(pairs.size());
  std::vector<compute::SparseVector> explanations(pairs.size());
  job.parallel_for(pairs.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    ends[i] = {snapshot.require(pairs[i].first), snapshot.require(pairs[i].second)};
    const concepts::ItemAt item_at = stripped_items(snapshot);
    asked[i] = concepts::break_down(snapshot.sae().autoencoder(), snapshot.manifest.metric, item_at(ends[i][0]),
                                    item_at(ends[i][1]));
    explanations[i] = concepts::explanation_vector(asked[i]);
  });
  const Selection selection(snapshot, options.where);
  const Sameness sameness(snapshot, options.distinct.empty()
                                        ? snapshot.manifest.distinct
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
    out[i] = describe(snapshot, shortlist.chosen(), options.reasons);
  });
}

}  // namespace whyvec::query
