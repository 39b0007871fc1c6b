#include "query/search/concept_search.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "compute/misuse.h"
#include "query/explain/wording.h"
#include "query/names.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using index::Row;

struct Term {
  std::shared_ptr<const ConceptSpace> space;
  compute::ConceptNumber k = 0;
  double weight = 0;  // For one unit of activation.
  float threshold = 0;
  std::string name;  // As the user wrote it, unless that was a number.
};

std::vector<Term> terms_of(const index::Snapshot& snapshot, const SearchOptions& options) {
  constexpr float kLargestWeight = 1e6F;
  std::vector<Term> terms;
  for (const auto& [name, weight] : options.boost) {
    require(std::abs(weight) <= kLargestWeight, std::format("the boost of '{:.300}' is at most a million", name));
    const auto [space, members] = resolve_steering(snapshot, name, options);
    const bool is_number = name.find_first_not_of("0123456789", name.find(':') + 1) == std::string::npos;
    // The concepts of one name share a unit, so that a narrow one does not outrank the rest.
    double mean = 0;
    for (const auto& member : members) mean = std::max<double>(mean, mean_activation(snapshot, *space, member.k));
    for (const auto& [k, threshold] : members)
      terms.push_back({space, k, mean > 0 ? weight / mean : 0, threshold, is_number ? "" : name});
  }
  return terms;
}

void add_terms(const index::Snapshot& snapshot, std::span<const Term> terms, Row row, std::size_t count, Hit& hit) {
  const index::Segment& segment = snapshot.segment_of(row);
  for (const auto& [space, k, weight, threshold, name] : terms) {
    const float activation = space->codes(segment).code(row - segment.first_row).at(k);
    if (activation <= threshold) continue;
    const ConceptName& known = space->concepts().describe(k);
    Reason& reason =
        hit.reasons.emplace_back(space->title(), known.number, activation > known.threshold ? known.name : "",
                                 weight * activation, weight * activation);
    reason.phrase = name.empty() || space->title() == index::kPhraseSpace ? reason.name : name;
    reason.activations = {activation, activation};
    reason.shared = true;
    if (reason.phrase.empty() && space.get() == &snapshot.spaces.sae()) reason.examples = snapshot.examples_of(k);
  }
  std::ranges::stable_sort(hit.reasons, std::greater{}, [](const Reason& one) { return std::abs(one.importance); });
  hit.reasons.resize(std::min(count, hit.reasons.size()));
  hit.summary = summary_of(hit.reasons, "it is");
}

}  // namespace

SearchResult search_concepts(const index::Snapshot& snapshot, const SearchOptions& options) {
  require(std::ranges::any_of(options.boost, [](const Boost& boost) { return boost.weight > 0; }),
          "a search without a query needs a `boost` with a positive weight");
  require(options.without.empty(), "`without` needs a query: give the concept a negative `boost`");
  require(options.change.empty(), "words change a query, and this search has none");
  require(options.mode == SearchMode::kVector && options.like.empty() && options.unlike.empty(),
          "a search by `boost` alone takes neither keywords nor examples");
  SearchOptions unsteered = options;
  unsteered.boost.clear();
  const Search search(snapshot, unsteered);
  const std::vector<Term> terms = terms_of(snapshot, options);

  std::vector<float> scores(snapshot.rows());
  index::Bits wanted(snapshot.rows());
  for (const Term& term : terms) {
    term.space->for_each_member(snapshot, term.k, [&](Row row, float activation) {
      if (activation <= term.threshold) return;
      scores[row] += static_cast<float>(term.weight * activation);
      if (term.weight > 0) wanted.set(row);
    });
  }
  std::vector<Scored> matches;
  index::for_each_bit(wanted.words(), [&](Row row) {
    if (search.selection().contains(row)) matches.push_back({scores[row], row});
  });
  const auto rank = [&](std::size_t n) {
    std::vector<Scored> best(std::min(n, matches.size()));
    std::ranges::partial_sort_copy(matches, best, BetterRow{&snapshot});
    return best;
  };
  const std::vector<Scored> rows = search.paging().page(rank, {});
  const auto explain = [&](Hit& hit, std::size_t i) { add_terms(snapshot, terms, rows[i].row, options.reasons, hit); };
  return {search.hits_of(rows, explain), {.most_matches = matches.size(), .rows_rescored = matches.size()}};
}

}  // namespace whyvec::query
