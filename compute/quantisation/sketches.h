// Compact encodings of sparse unit vectors, and their dot products with a dense vector.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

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

float sparse_dot(std::span<const float> dense, std::span<const Component> sparse);

// The components that a sketch omits can add at most the product of the two tails' lengths to a cosine. They seldom add
// more than the larger of these two fractions of that product.
inline constexpr float kTailShare = 0.35F;
inline constexpr float kTailShareOverCosine = 0.7F;

// Writes a probable upper bound on each sketched vector's cosine with `unit`.
void estimate_cosines(std::span<const float> unit, std::span<const Sketch> sketches, float* out);

}  // namespace whyvec::compute
