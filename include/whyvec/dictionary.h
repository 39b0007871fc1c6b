#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace whyvec {

// A sparse autoencoder of m concepts over d dimensions. For an input x, concept k has
//
//   pre        = encoder[k] . (x - bias) + encoder_bias[k]
//   activation = max(0, gain[k] * pre + shift[k])   if pre > threshold[k], and pre is among the `active` largest
//
// and x is about bias + the sum of activation * directions[k].
struct Dictionary {
  std::size_t dimensions = 0;
  std::size_t active = 0;  // 0: no limit.
  bool grouped = false;    // If set, the concepts form `active` equal groups, and only each group's largest may fire.
  float input_length = 0;  // x is the embedding scaled to this length. 0: the embedding as given.

  // Concept k is shown as first_number + k. Retraining continues the numbering, so numbers are never reused.
  std::uint32_t first_number = 0;

  std::vector<float> encoder;       // [m, d]
  std::vector<float> encoder_bias;  // [m]
  std::vector<float> directions;    // [m, d]
  std::vector<float> bias;          // [d]
  std::vector<float> threshold;     // [m], or empty for 0
  std::vector<float> gain;          // [m], or empty for 1
  std::vector<float> shift;         // [m], or empty for 0

  std::size_t concepts() const { return encoder_bias.size(); }
};

// A build gives the automatic names. A name of any other origin replaces automatic ones with the same text.
enum class NameOrigin : std::uint8_t { kUser, kValues, kWords, kVocabulary, kAutomatic };

// Indexed by NameOrigin.
inline constexpr std::array<std::string_view, 5> kOriginNames = {"user", "values", "words", "vocabulary", "automatic"};

// A name may cover several concepts, and a concept may have several names. Results show a concept's first name.
struct ConceptName {
  std::uint32_t number = 0;
  std::string name;     // An empty name removes the concept's name.
  float threshold = 0;  // concept('name') passes activations above this.
  NameOrigin origin = NameOrigin::kUser;
  float strength = 1;  // For a learned name: the share of the concept's strongest items that it fits.
};

// A concept that the user has defined. For an embedding x, at unit length under cosine, its activation is
// encoder . x + bias if that is above the threshold, and else 0.
struct OwnConcept {
  std::string name;
  std::vector<float> encoder;
  std::vector<float> direction;
  float bias = 0;
  float threshold = 0;

  // The inputs of the definition. Compaction refits the concept without the examples that have been removed.
  std::vector<std::string> examples;  // Sorted ids. Each list has at most 4,000.
  std::vector<std::string> counter_examples;
  double odds = 1;   // The ratio of examples to counter-examples, before sampling.
  double share = 0;  // Definition::share, or 0 if that was not set.
};

}  // namespace whyvec
