#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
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

  // Writes the similarity of two embeddings to each of the phrases. For one embedding, pass it and its output twice.
  void similarities(std::span<const PhraseNumber> phrases, std::span<const float> a, std::span<const float> b,
                    float* out_a, float* out_b) const;

  // Writes the product of a vector with each of the phrases' directions.
  void products(std::span<const PhraseNumber> phrases, std::span<const float> vector, float* out) const;

  // Whether the vector is the embedding of words, and the items are photos.
  bool is_across_gap(std::span<const float> vector) const;

  // A space with one concept, which an item has if the phrase fits it. The latest ones are cached with their codes.
  std::shared_ptr<const ConceptSpace> space_of(PhraseNumber phrase) const;

  // The same for words that are not in the lexicon. `learn` is called unless they are cached.
  struct Learned {
    std::vector<float> direction;
    float threshold = 0;
  };
  std::shared_ptr<const ConceptSpace> space_of(const std::string& words, const std::function<Learned()>& learn) const;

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
  mutable std::vector<std::pair<std::string, std::shared_ptr<const ConceptSpace>>> spaces_;  // The latest last.
};

// The statistics of a phrase's similarities to a sample of the items, which set its threshold.
struct Fit {
  // `similarities` must not be empty, and are reordered.
  Fit(std::span<float> similarities, float share, bool for_photos);

  float peak = 0;       // The mean of the best few.
  float threshold = 0;  // It passes the most similar tenth, or `share` if that is more, less those far below the peak.
};

// Rates a phrase as words for a concept that joins two items. `similarity` is the lower of theirs, and `literal` is 1
// if both have the phrase in their text. The weights were chosen on WordNet's nouns and Cranfield.
inline float rating(const storage::Phrases::Phrase& phrase, float alignment, float similarity, float literal) {
  return similarity + 0.25F * alignment + phrase.prior + 0.1F * literal;
}

// A concept's candidates are rated this many at a time. Its name is among the first.
inline constexpr std::size_t kRatedCandidates = 40;

}  // namespace whyvec::index
