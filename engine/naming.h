// Keeps a store's phrases and automatic names up to date. Each call changes an unpublished snapshot, and writes the
// records that go with the change.
#pragma once

#include "compute/job.h"
#include "index/snapshot.h"
#include "indexing/phrase_learning.h"
#include "storage/database.h"

namespace whyvec::engine {

void set_phrases(index::Snapshot& snapshot, storage::Phrases phrases, storage::Sink& sink);

// Learns the phrases again and names the concepts that have no name. It is due again once the number of items that
// have been written since reaches a quarter of the store.
void name_concepts(index::Snapshot& snapshot, const indexing::EarlierPhrases& earlier, const PhraseEncoder& encoder,
                   storage::Sink& sink, const compute::Job& job);

}  // namespace whyvec::engine
