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
  bool grouped = false;    // Instead, the concepts form `active` equal runs, and the largest of each run may fire.
  float input_length = 0;  // x is the embedding scaled to this length. 0: the embedding as given.

  // Users know concept k as first_number + k. Retraining counts on, so that no number ever changes its meaning.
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

enum class NameOrigin : std::uint8_t { kUser, kValues, kWords, kVocabulary };

// By NameOrigin.
inline constexpr std::array<std::string_view, 4> kOriginNames = {"user", "values", "words", "vocabulary"};

// A name may cover several concepts, and a concept may have several names. Its first is the one that is shown.
struct ConceptName {
  std::uint32_t number = 0;
  std::string name;     // Empty takes the name away.
  float threshold = 0;  // concept('name') passes activations above this.
  NameOrigin origin = NameOrigin::kUser;
  float strength = 1;  // Of a learned name: the share of the concept's strongest items that bear it.
};

// A concept that the user has defined. For an embedding x, at unit length under cosine, its activation is
// encoder . x + bias if that is above the threshold, and else 0.
struct OwnConcept {
  std::string name;
  std::vector<float> encoder;
  std::vector<float> direction;
  float bias = 0;
  float threshold = 0;

  // What it was made of. Compaction makes it anew without those that have been removed.
  std::vector<std::string> examples;  // Ids, sorted: at most 4,000 of each.
  std::vector<std::string> counter_examples;
  double odds = 1;   // Examples for each counter-example, before either was sampled.
  double share = 0;  // As in Definition, or 0.
};

}  // namespace whyvec
