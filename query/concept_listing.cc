#include "query/concept_listing.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "query/names.h"
#include "query/search/ranking.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

// If `asked` is one of the concept's names, the summary shows it as the main name.
ConceptSummary summarise(const Snapshot& snapshot, const ConceptSpace& space, ConceptNumber k, Tally tally,
                         std::string_view asked = {}) {
  std::vector<ConceptName> names = space.concepts().names_of(k);
  std::ranges::stable_partition(names, [&](const ConceptName& name) { return name.name == asked; });
  if (names.empty()) names.push_back(space.concepts().describe(k));
  const double frequency =
      tally.items == 0 ? 0 : static_cast<double>(tally.items) / static_cast<double>(snapshot.items());
  ConceptSummary summary{names[0],      tally.items,
                         frequency,     static_cast<float>(tally.mean()),
                         space.title(), {names.begin() + 1, names.end()}};
  if (&space != &snapshot.spaces.sae()) return summary;
  if (summary.name.empty()) summary.examples = snapshot.examples_of(k);
  summary.ignored = std::ranges::binary_search(snapshot.spaces.ignored, k);
  return summary;
}

void fill_histogram(const Snapshot& snapshot, const ConceptSpace& space, ConceptNumber k, ConceptDetail& detail) {
  constexpr std::size_t kSteps = 24;
  detail.histogram.resize(kSteps);
  space.for_each_member(snapshot, k, [&](Row /*row*/, float activation) {
    ++detail.histogram[std::min(kSteps - 1, static_cast<std::size_t>(activation / detail.largest * kSteps))];
  });
}

ConceptDetail inspect_one(const Snapshot& snapshot, const ConceptSpace& space, ConceptNumber k,
                          std::span<const Tally> all, std::size_t shown, std::string_view asked) {
  ConceptDetail detail{summarise(snapshot, space, k, all[k], asked)};
  BestRows strongest(shown, {&snapshot});
  std::vector<std::size_t> together(space.concepts().size());
  space.for_each_member(snapshot, k, [&](Row row, float activation) {
    strongest.offer({activation, row});
    detail.largest = std::max(detail.largest, activation);
    const index::Segment& segment = snapshot.segment_of(row);
    for (const ConceptNumber other : space.codes(segment).code(row - segment.first_row).numbers) ++together[other];
  });
  fill_histogram(snapshot, space, k, detail);
  for (const Scored& member : std::move(strongest).sorted()) {
    detail.strongest.push_back({std::string(snapshot.id(member.row)), member.score, snapshot.meta(member.row)});
  }
  for (std::size_t i = 0; i < together.size(); ++i) {
    const auto other = static_cast<ConceptNumber>(i);
    if (other == k || together[i] == 0) continue;
    const ConceptName& known = space.concepts().describe(other);
    const std::size_t either = detail.items + all[other].items - together[i];
    detail.co_occurring.push_back(
        {known.number, known.name, together[i], static_cast<double>(together[i]) / static_cast<double>(either)});
  }
  std::ranges::stable_sort(detail.co_occurring, std::greater{}, &ConceptDetail::Companion::overlap);
  detail.co_occurring.resize(std::min(shown, detail.co_occurring.size()));
  return detail;
}

// True too if the store has no such phrase.
bool fits(const Snapshot& snapshot, std::string_view text, Row row) {
  const index::Lexicon* lexicon = snapshot.spaces.lexicon.get();
  const auto phrase = lexicon != nullptr ? lexicon->find(concepts::key_of(text)) : std::nullopt;
  if (!phrase) return true;
  float similarity = 0;
  lexicon->similarities({&*phrase, 1}, snapshot.vector(row), snapshot.vector(row), &similarity, &similarity);
  return similarity > (*lexicon)[*phrase].threshold;
}

}  // namespace

std::vector<ConceptSummary> list_concepts(const Snapshot& snapshot) {
  snapshot.sae();
  std::vector<ConceptSummary> summaries;
  for (const auto& space : snapshot.spaces.all()) {
    const bool lists_unnamed = space.get() == &snapshot.spaces.sae();
    if (!lists_unnamed && !space->concepts().has_names()) continue;
    for (const auto& [k, tally] : std::views::enumerate(tallies(snapshot, *space))) {
      ConceptSummary summary = summarise(snapshot, *space, static_cast<ConceptNumber>(k), tally);
      if (lists_unnamed || !summary.name.empty()) summaries.push_back(std::move(summary));
    }
  }
  return summaries;
}

std::vector<Activation> concepts_of_item(const Snapshot& snapshot, Row row) {
  const concepts::Space& space = snapshot.sae();
  std::vector<Activation> all = space.activations(snapshot.code(row));
  constexpr float kStrong = 0.2F;  // Of the largest activation. Finding examples for the weak ones would be slow.
  for (Activation& one : all) {
    const ConceptName& name = space.describe(space.position_of(one.number, ErrorCode::kInvalidArgument));
    if (name.origin == NameOrigin::kAutomatic && (one.activation <= name.threshold || !fits(snapshot, name.name, row)))
      one.name.clear();
    if (one.name.empty() && one.activation >= kStrong * all[0].activation)
      one.examples = snapshot.examples_of(space.position_of(one.number, ErrorCode::kInvalidArgument));
  }
  return all;
}

std::vector<Activation> other_concepts(const Snapshot& snapshot, Row row) {
  const index::Segment& segment = snapshot.segment_of(row);
  std::vector<Activation> all;
  for (const auto& space : snapshot.spaces.all()) {
    if (!space->traits().shown_with_items) continue;
    const concepts::Space& known = space->concepts();
    for (const auto& [number, name, activation, examples] :
         known.activations(space->code_of(segment, row - segment.first_row).view())) {
      if (!name.empty() && activation > known.describe(static_cast<ConceptNumber>(number)).threshold)
        all.push_back({number, space->title() + ':' + name, activation});
    }
  }
  return all;
}

std::vector<ConceptDetail> inspect(const Snapshot& snapshot, std::string_view name, std::size_t k) {
  check_k(k);
  const NamedConcepts named = snapshot.spaces.resolve(name, ErrorCode::kInvalidArgument);
  const std::vector<Tally> all = tallies(snapshot, *named.space);
  std::vector<ConceptDetail> details;
  details.reserve(named.members.size());
  for (const auto& member : named.members)
    details.push_back(inspect_one(snapshot, *named.space, member.k, all, k, name));
  return details;
}

}  // namespace whyvec::query
