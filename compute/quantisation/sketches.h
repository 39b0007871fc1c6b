// Compact encodings of sparse unit vectors, and their dot products with a dense vector.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "compute/sparse.h"

namespace whyvec::compute {

struct Component {
  static constexpr float kUnit = 32767;

  ConceptNumber number = 0;
  std::int16_t weight = 0;

  bool operator==(const Component&) const = default;
};

// A vector's strongest components, strongest first.
struct Sketch {
  static constexpr std::size_t kSize = 4;
  static constexpr float kUnit = 127;

  std::uint32_t owner = 0;
  std::array<ConceptNumber, kSize> numbers{};
  std::array<std::int8_t, kSize> weights{};

  // The absolute weight of concept k, which must be in the sketch.
  int strength(ConceptNumber k) const {
    return std::abs(weights[static_cast<std::size_t>(std::ranges::find(numbers, k) - numbers.begin())]);
  }
};

// A pair's explanation vector at unit length, in about a byte for each concept. It leaves out most concepts' numbers,
// since the two items' codes hold them. docs/format.md specifies the bytes, which need no alignment.
struct ExplanationCode {
  using Numbers = std::span<const ConceptNumber>;

  struct Head {
    std::array<Component, Sketch::kSize> strongest{};  // Strongest first.
    std::int16_t reach = 0;                            // The weight that a byte of 127 stands for.
  };

  // `explanation` has only concepts of `a` and `b`.
  static std::string encode(SparseView explanation, Numbers a, Numbers b);

  std::size_t size() const { return sizeof(Head) + a.size() + b.size(); }
  Head head() const;
  std::vector<Component> components() const;  // In no order.
  float dot(std::span<const float> dense) const;

  const char* bytes = nullptr;  // A Head, and then a signed byte for each of `a` and `b`.
  Numbers a;
  Numbers b;
};

// The components that a sketch omits can add at most the product of the two tails' lengths to a cosine. They seldom add
// more than the larger of these two fractions of that product.
inline constexpr float kTailShare = 0.35F;
inline constexpr float kTailShareOverCosine = 0.7F;

// Writes a probable upper bound on each sketched vector's cosine with `unit`.
void estimate_cosines(std::span<const float> unit, std::span<const Sketch> sketches, float* out);

}  // namespace whyvec::compute
