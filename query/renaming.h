// These build arguments for Space::with_names(), which needs all the names of each concept that changes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"

namespace whyvec::query {

// Each of `names` replaces its concept's first name. An empty name removes all of the concept's names.
std::vector<ConceptName> replacing_first(const concepts::Space& space, std::span<const ConceptName> names);

// Each of `names` is appended to its concept's names.
std::vector<ConceptName> adding(const concepts::Space& space, std::span<const ConceptName> names);

struct Renaming {
  std::vector<ConceptName> given;  // One for each concept.
  std::vector<ConceptName> changes;
};

// Gives `name` to all concepts that these numbers and names refer to. It replaces the name that matched, or the first
// name for a number. Without `threshold`, each concept keeps the replaced name's threshold.
Renaming rename(const index::Snapshot& snapshot, std::span<const std::string> concepts, std::string_view name,
                std::optional<float> threshold);

}  // namespace whyvec::query
