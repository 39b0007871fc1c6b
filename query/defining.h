#pragma once

#include <optional>

#include "index/snapshot.h"
#include "whyvec/dictionary.h"
#include "whyvec/options.h"

namespace whyvec::query {

OwnConcept define(const index::Snapshot& snapshot, const Definition& definition);

// Refits a concept to those of its examples that are still in the store. Returns nothing if they no longer define one.
std::optional<OwnConcept> redefine(const index::Snapshot& snapshot, const OwnConcept& own);

}  // namespace whyvec::query
