#include "engine/naming.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace whyvec::engine {

void set_phrases(index::Snapshot& snapshot, storage::Phrases phrases, storage::Sink& sink) {
  storage::put_phrases(sink, phrases);
  snapshot.spaces.lexicon =
      std::make_shared<index::Lexicon>(std::move(phrases), snapshot.manifest.metric, snapshot.sae().size());
  ++snapshot.manifest.names_version;
}

void name_concepts(index::Snapshot& snapshot, const indexing::EarlierPhrases& earlier, const PhraseEncoder& encoder,
                   storage::Sink& sink, const compute::Job& job) {
  constexpr std::size_t kLeastPuts = 50;
  auto [phrases, names] = indexing::learn_phrases(snapshot, earlier, encoder, job);
  snapshot.manifest.puts_until_naming = std::max(kLeastPuts, snapshot.items() / 4);
  // Without phrases nothing changes, and readers need not load the concepts again.
  if (phrases.phrases.empty() && (earlier.lexicon == nullptr || earlier.lexicon->size() == 0)) return;
  set_phrases(snapshot, std::move(phrases), sink);
  snapshot.spaces.set_sae(snapshot.sae().with_names(names));
  storage::put_names(sink, 0, snapshot.sae().names());
}

}  // namespace whyvec::engine
