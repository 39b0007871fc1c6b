// Approximate matrix products in 8-bit integers, at up to four times the rate of float32.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::compute {

// The standard deviation of rounding to whole steps, in steps.
inline constexpr float kRoundingNoise = 0.2887F;

// Sets out[i] to x[i] / step, rounded into [-127, 127], and returns the step.
float quantise_bytes(std::span<const float> x, std::int8_t* out);

// An affine map, laid out for SIMD dot products: output j is weights[j] . x + bias[j].
class ByteMatrix {
 public:
  // Outputs are stored in panels of this many. Threads may call set() at once on different panels.
  static constexpr std::size_t kPanel = 64;

  // The number of input rows at which multiply() runs best.
  static constexpr std::size_t kTile = 24;

  ByteMatrix(std::size_t outputs, std::size_t dimensions);

  void set(std::size_t output, std::span<const float> weights, float bias);

  // The length of a row of multiply()'s result. Outputs past the last are minus infinity.
  std::size_t stride() const { return biases_.size(); }

  // `out` is [inputs.rows, stride()].
  void multiply(MatrixView inputs, float* out) const;

  // An upper bound on the standard deviation of any output's rounding error for `input`.
  float noise(std::span<const float> input) const;

 private:
  std::size_t quads_;                    // Groups of four dimensions.
  AlignedVector<std::uint8_t> weights_;  // [panel, quad, output in the panel, 4], plus 128
  std::vector<float> steps_;
  std::vector<float> biases_;
  std::vector<float> largest_step_;    // For each panel.
  std::vector<float> largest_length_;  // For each panel.
};

}  // namespace whyvec::compute
