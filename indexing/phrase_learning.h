// Learns a store's phrases from its items, and names its concepts after them.
#pragma once

#include <functional>
#include <vector>

#include "compute/job.h"
#include "index/snapshot.h"
#include "whyvec/options.h"

namespace whyvec::indexing {

// The phrases of an earlier lexicon, which may be null, stay if `keep` says so or they recur in the items.
struct EarlierPhrases {
  const index::Lexicon* lexicon = nullptr;
  std::function<bool(const storage::Phrases::Phrase&)> keep = [](const auto& /*phrase*/) { return true; };
};

struct LearnedPhrases {
  storage::Phrases phrases;
  std::vector<ConceptName> names;  // For concepts that have none. No existing name changes its meaning.
};

// Reads a sample of the items. The store must have a dictionary.
LearnedPhrases learn_phrases(const index::Snapshot& snapshot, const EarlierPhrases& earlier,
                             const PhraseEncoder& encoder, const compute::Job& job);

}  // namespace whyvec::indexing
