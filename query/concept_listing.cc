#include "query/concept_listing.h"

#include <algorithm>
#include <utility>

#include "query/names.h"
#include "query/ranking.h"
#include "query/search.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

ConceptSummary summarise(const Snapshot& snapshot, std::size_t space, ConceptNumber k) {
  const std::size_t items = count_members(snapshot, space, k);
  const double frequency = items == 0 ? 0 : static_cast<double>(items) / static_cast<double>(snapshot.items());
  return {snapshot.space(space).describe(k), items, frequency, mean_activation(snapshot, space, k),
          snapshot.space(space).title()};
}

ConceptDetail inspect_one(const Snapshot& snapshot, std::size_t space, ConceptNumber k, std::size_t shown) {
  ConceptDetail detail{summarise(snapshot, space, k)};
  BestRows strongest(shown, {&snapshot});
  std::vector<std::size_t> together(snapshot.space(space).size());
  snapshot.for_each_member(space, k, [&](Row row, float activation) {
    strongest.offer({activation, row});
    const index::Segment& segment = snapshot.segment_of(row);
    for (const ConceptNumber other : snapshot.codes(space, segment).code(row - segment.first_row).numbers)
      ++together[other];
  });
  for (const Scored& member : std::move(strongest).sorted()) {
    detail.strongest.push_back({std::string(snapshot.id(member.row)), member.score, snapshot.meta(member.row)});
  }
  for (std::size_t i = 0; i < together.size(); ++i) {
    const auto other = static_cast<ConceptNumber>(i);
    if (other == k || together[i] == 0) continue;
    const ConceptName& known = snapshot.space(space).describe(other);
    const std::size_t either = detail.items + count_members(snapshot, space, other) - together[i];
    detail.co_occurring.push_back(
        {known.number, known.name, together[i], static_cast<double>(together[i]) / static_cast<double>(either)});
  }
  std::ranges::stable_sort(detail.co_occurring, std::greater{}, &ConceptDetail::Companion::overlap);
  detail.co_occurring.resize(std::min(shown, detail.co_occurring.size()));
  return detail;
}

}  // namespace

std::vector<ConceptSummary> list_concepts(const Snapshot& snapshot, const compute::Job& job) {
  std::vector<ConceptSummary> summaries(snapshot.sae().size());
  job.parallel_for(summaries.size(), 64, [&](std::size_t first, std::size_t end) {
    for (std::size_t k = first; k < end; ++k) summaries[k] = summarise(snapshot, 0, static_cast<ConceptNumber>(k));
  });
  for (std::size_t k = 0; snapshot.own && k < snapshot.own->list().size(); ++k)
    summaries.push_back(summarise(snapshot, Snapshot::kOwnSpace, static_cast<ConceptNumber>(k)));
  for (const ConceptName& named : snapshot.geo ? snapshot.subspace().space().names() : std::vector<ConceptName>())
    summaries.push_back(summarise(snapshot, Snapshot::kGeoSpace, static_cast<ConceptNumber>(named.number)));
  return summaries;
}

std::vector<ConceptDetail> inspect(const Snapshot& snapshot, std::string_view name, std::size_t k) {
  check_k(k);
  const NamedConcepts named = find_concepts(snapshot, name, ErrorCode::kInvalidArgument);
  std::vector<ConceptDetail> details;
  details.reserve(named.members.size());
  for (const auto& member : named.members) details.push_back(inspect_one(snapshot, named.space, member.k, k));
  return details;
}

}  // namespace whyvec::query
