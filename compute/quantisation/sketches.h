// Sparse unit vectors in few bits, and their products with a dense one.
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

  // The magnitude of one of them.
  int strength(ConceptNumber k) const {
    return std::abs(weights[static_cast<std::size_t>(std::ranges::find(numbers, k) - numbers.begin())]);
  }
};

float sparse_dot(std::span<const float> dense, std::span<const Component> sparse);

// What a sketch leaves out of two unit vectors could add the product of those lengths to their cosine. It seldom adds
// more than the greater of these shares of that product.
inline constexpr float kTailShare = 0.35F;
inline constexpr float kTailShareOverCosine = 0.7F;

// Writes the most that each sketched vector's cosine with `unit` is likely to be.
void estimate_cosines(std::span<const float> unit, std::span<const Sketch> sketches, float* out);

}  // namespace whyvec::compute
