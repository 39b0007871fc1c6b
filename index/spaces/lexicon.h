#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/fork.h"
#include "concepts/words.h"
#include "index/spaces/concept_space.h"
#include "storage/records.h"

namespace whyvec::index {

using PhraseNumber = std::uint16_t;

inline constexpr std::string_view kPhraseSpace = "phrase";

// The phrases that reasons can show, and each concept's candidates among them. Immutable, and safe to share.
//
// A phrase is a direction in the embedding space. An item's similarity to it is the length of the centred item along
// that direction, over the items' spread. The phrase fits the item if that is above the phrase's threshold.
class Lexicon {
 public:
  // Throws kCorruption if the record's parts disagree with each other, or with the number of concepts.
  Lexicon(storage::Phrases record, Metric metric, std::size_t concepts);

  const storage::Phrases& record() const { return record_; }
  std::size_t size() const { return record_.phrases.size(); }
  const storage::Phrases::Phrase& operator[](PhraseNumber phrase) const { return record_.phrases[phrase]; }
  std::vector<float> direction(PhraseNumber phrase) const;

  std::optional<PhraseNumber> find(concepts::PhraseKey key) const;

  // Writes the similarity of two embeddings to each of the phrases.
  void similarities(std::span<const PhraseNumber> phrases, std::span<const float> a, std::span<const float> b,
                    float* out_a, float* out_b) const;

  // A space with one concept, which an item has if the phrase fits it. The latest ones are cached with their codes.
  std::shared_ptr<const ConceptSpace> space_of(PhraseNumber phrase) const;

 private:
  const std::int8_t* bytes() const { return reinterpret_cast<const std::int8_t*>(record_.directions.data()); }
  std::size_t slot_of(concepts::PhraseKey key) const;

  struct Slot {
    concepts::PhraseKey key = 0;  // 0: free.
    PhraseNumber phrase = 0;
  };

  storage::Phrases record_;
  Metric metric_;
  std::vector<Slot> slots_;     // A hash table with linear probing. Each word of each hit is looked up in it.
  std::vector<float> offsets_;  // Each row of bytes times the items' mean.
  mutable compute::ForkSafeMutex mutex_;
  mutable std::vector<std::pair<PhraseNumber, std::shared_ptr<const ConceptSpace>>> spaces_;  // The latest last.
};

// Rates a phrase as words for a concept that joins two items. `similarity` is the lower of theirs, and `literal` is 1
// if both have the phrase in their text. The weights were chosen on WordNet's nouns and Cranfield.
inline float rating(const storage::Phrases::Phrase& phrase, float alignment, float similarity, float literal) {
  return similarity + 0.25F * alignment + phrase.prior + 0.1F * literal;
}

// A concept's candidates are rated this many at a time. Its name is among the first.
inline constexpr std::size_t kRatedCandidates = 40;

}  // namespace whyvec::index
