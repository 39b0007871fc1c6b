#pragma once

#include "index/snapshot.h"
#include "whyvec/dictionary.h"
#include "whyvec/options.h"

namespace whyvec::query {

OwnConcept define(const index::Snapshot& snapshot, const Definition& definition);

}  // namespace whyvec::query
