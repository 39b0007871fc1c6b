#include "query/concept_listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "concepts/naming.h"
#include "query/names.h"
#include "query/ranking.h"
#include "query/search.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

std::size_t count_members(const Snapshot& snapshot, std::size_t space, ConceptNumber k) {
  std::size_t count = 0;
  if (snapshot.items() < snapshot.rows()) {
    snapshot.for_each_member(space, k, [&](Row /*row*/, float /*activation*/) { ++count; });
  } else {
    for (const index::Segment& segment : snapshot.segments) count += segment.codes[space]->count(k);
  }
  return count;
}

ConceptSummary summarise(const Snapshot& snapshot, std::size_t space, ConceptNumber k) {
  const std::size_t items = count_members(snapshot, space, k);
  const double frequency = items == 0 ? 0 : static_cast<double>(items) / static_cast<double>(snapshot.items());
  return {snapshot.spaces[space]->describe(k), items, frequency, mean_activation(snapshot, space, k)};
}

ConceptDetail inspect_one(const Snapshot& snapshot, std::size_t space, ConceptNumber k, std::size_t shown) {
  ConceptDetail detail{summarise(snapshot, space, k)};
  BestRows strongest(shown, {&snapshot});
  std::vector<std::size_t> together(snapshot.spaces[space]->size());
  snapshot.for_each_member(space, k, [&](Row row, float activation) {
    strongest.offer({activation, row});
    const index::Segment& segment = snapshot.segment_of(row);
    for (const ConceptNumber other : segment.codes[space]->code(row - segment.first_row).numbers) ++together[other];
  });
  for (const Scored& member : std::move(strongest).sorted()) {
    detail.strongest.push_back({std::string(snapshot.id(member.row)), member.score, snapshot.meta(member.row)});
  }
  for (std::size_t i = 0; i < together.size(); ++i) {
    const auto other = static_cast<ConceptNumber>(i);
    if (other == k || together[i] == 0) continue;
    const ConceptName& known = snapshot.spaces[space]->describe(other);
    const std::size_t either = detail.items + count_members(snapshot, space, other) - together[i];
    detail.co_occurring.push_back(
        {known.number, known.name, together[i], static_cast<double>(together[i]) / static_cast<double>(either)});
  }
  std::ranges::stable_sort(detail.co_occurring, std::greater{}, &ConceptDetail::Companion::overlap);
  detail.co_occurring.resize(std::min(shown, detail.co_occurring.size()));
  return detail;
}

// Text stands for itself. A number or TRUE means nothing without its field.
template <class Held>
void add_terms(concepts::Terms& terms, std::string_view field, const Held& held, bool words) {
  if constexpr (std::is_same_v<Held, List>) {
    for (const Scalar& element : held)
      std::visit([&](const auto& one) { add_terms(terms, field, one, words); }, element);
  } else if constexpr (std::is_same_v<Held, std::string>) {
    words ? terms.add_words(held) : terms.add_value(held);
  } else if (!words) {
    terms.add_value(fmt::format("{} {}", field, held));
  }
}

// One item for each row, dead or alive.
concepts::Terms terms_of(const Snapshot& snapshot, const NamingOptions& options, const compute::Job& job) {
  std::vector<std::pair<std::string, bool>> fields;
  fields.reserve(options.values.size() + options.words.size());
  for (const auto& field : options.values)
    fields.emplace_back(find_field(snapshot, field, ErrorCode::kInvalidArgument), false);
  for (const auto& field : options.words)
    fields.emplace_back(find_field(snapshot, field, ErrorCode::kInvalidArgument), true);
  if (fields.empty()) throw Error(ErrorCode::kInvalidArgument, "name a field to take values or words from");
  concepts::Terms terms;
  for (Row row = 0; row < snapshot.rows(); ++row) {
    Metadata meta;
    if (snapshot.is_live(row)) (meta = snapshot.meta(row)).emplace("", std::string(snapshot.id(row)));
    for (const auto& [field, words] : fields) {
      const auto value = meta.find(field);
      if (value != meta.end())
        std::visit([&](const auto& held) { add_terms(terms, field, held, words); }, value->second);
    }
    terms.finish_item();
    if (row % 16384 == 0 || row + 1 == snapshot.rows()) job.report("reading metadata", row + 1, snapshot.rows());
  }
  return terms;
}

}  // namespace

std::vector<ConceptSummary> list_concepts(const Snapshot& snapshot, const compute::Job& job) {
  std::vector<ConceptSummary> summaries(snapshot.sae().size());
  job.parallel_for(summaries.size(), 64, [&](std::size_t first, std::size_t end) {
    for (std::size_t k = first; k < end; ++k) summaries[k] = summarise(snapshot, 0, static_cast<ConceptNumber>(k));
  });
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

std::vector<ConceptName> suggest_names(const Snapshot& snapshot, const NamingOptions& options,
                                       const compute::Job& job) {
  const concepts::Space& space = snapshot.sae();
  const concepts::Terms terms = terms_of(snapshot, options, job);
  const auto members_of = [&](std::size_t k) {
    concepts::Terms::Members members;
    snapshot.for_each_member(0, static_cast<ConceptNumber>(k),
                             [&](Row row, float activation) { members.push_back({activation, row}); });
    std::ranges::stable_sort(members, std::greater{}, &concepts::Terms::Member::activation);
    return members;
  };
  std::vector<ConceptName> names(space.size());
  const auto name_one = [&](std::size_t k, std::size_t /*end*/) {
    const ConceptName& known = space.describe(static_cast<ConceptNumber>(k));
    if (known.name.empty() || known.origin != NameOrigin::kUser)
      names[k] = terms.name_for(members_of(k)).value_or(ConceptName{});
    names[k].number = known.number;
  };
  job.parallel_for(names.size(), 1, name_one, "naming");
  std::erase_if(names, [](const ConceptName& name) { return name.name.empty(); });

  std::map<std::string_view, std::vector<ConceptName*>> by_name;
  for (ConceptName& name : names) by_name[name.name].push_back(&name);
  for (const auto& [text, sharing] : by_name) {
    std::vector<concepts::Terms::Members> members(sharing.size());
    job.parallel_for(sharing.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      members[i] = members_of(sharing[i]->number - space.describe(0).number);
    });
    terms.set_thresholds(sharing, members);
  }
  return names;
}

}  // namespace whyvec::query
