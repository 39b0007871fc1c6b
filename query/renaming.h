// Changes of names, as Space::with_names() takes them: with all the names of each concept that changes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"

namespace whyvec::query {

// Each of `names` takes the place of its concept's first name. An empty one takes all the concept's names away.
std::vector<ConceptName> replacing_first(const concepts::Space& space, std::span<const ConceptName> names);

// Each of `names` comes after its concept's others.
std::vector<ConceptName> adding(const concepts::Space& space, std::span<const ConceptName> names);

struct Renaming {
  std::vector<ConceptName> given;  // One for each concept.
  std::vector<ConceptName> changes;
};

// Gives `name` to all that these numbers and names stand for, in place of the name that stood for them, or of their
// first. Without a threshold each keeps that name's.
Renaming rename(const index::Snapshot& snapshot, std::span<const std::string> concepts, std::string_view name,
                std::optional<float> threshold);

}  // namespace whyvec::query
