#pragma once

#include <optional>

#include "index/snapshot.h"
#include "whyvec/dictionary.h"
#include "whyvec/options.h"

namespace whyvec::query {

OwnConcept define(const index::Snapshot& snapshot, const Definition& definition);

// Makes it anew from those of its examples that the store still has. Nothing if they make no concept.
std::optional<OwnConcept> redefine(const index::Snapshot& snapshot, const OwnConcept& own);

}  // namespace whyvec::query
