#include "query/renaming.h"

#include <algorithm>
#include <map>
#include <set>

#include "compute/misuse.h"
#include "query/names.h"

namespace whyvec::query {
namespace {

std::vector<ConceptName> names_of_number(const concepts::Space& space, std::uint32_t number) {
  return space.names_of(space.position_of(number, ErrorCode::kInvalidArgument));
}

}  // namespace

std::vector<ConceptName> replacing_first(const concepts::Space& space, std::span<const ConceptName> names) {
  std::vector changes(names.begin(), names.end());
  for (const ConceptName& name : names) {
    const std::vector<ConceptName> known = names_of_number(space, name.number);
    if (!name.name.empty() && !known.empty()) changes.insert(changes.end(), known.begin() + 1, known.end());
  }
  return changes;
}

std::vector<ConceptName> adding(const concepts::Space& space, std::span<const ConceptName> names) {
  std::vector<ConceptName> changes;
  for (const ConceptName& name : names) {
    changes.append_range(names_of_number(space, name.number));
    changes.push_back(name);
  }
  return changes;
}

Renaming rename(const index::Snapshot& snapshot, std::span<const std::string> concepts, std::string_view name,
                std::optional<float> threshold) {
  const concepts::Space& space = snapshot.sae();
  std::map<compute::ConceptNumber, std::vector<ConceptName>> kept;
  Renaming renaming;
  for (const std::string& present : concepts) {
    const NamedConcepts found = snapshot.spaces.resolve(present, ErrorCode::kInvalidArgument);
    require(found.space.get() == &snapshot.spaces.sae(), "only the concepts of the space sae can be renamed");
    for (const auto& [k, ignored] : found.members) {
      const auto [entry, is_new] = kept.try_emplace(k, space.names_of(k));
      std::vector<ConceptName>& names = entry->second;
      auto old = std::ranges::find_if(
          names, [&](const ConceptName& one) { return one.name == present || "sae:" + one.name == present; });
      const bool by_number = old == names.end();
      if (by_number && !is_new) continue;
      if (by_number) old = names.begin();
      // An automatic name's threshold was fitted to its words, and says nothing about a name given by number.
      const bool inherits = old != names.end() && (!by_number || old->origin != NameOrigin::kAutomatic);
      const float before = inherits ? old->threshold : 0;
      if (is_new) renaming.given.push_back({space.describe(k).number, std::string(name), threshold.value_or(before)});
      if (old != names.end()) names.erase(old, by_number && name.empty() ? names.end() : old + 1);
    }
  }
  renaming.changes = renaming.given;
  for (const auto& [k, names] : kept) renaming.changes.append_range(names);
  return renaming;
}

}  // namespace whyvec::query
