// SQ4 codes: scalar quantisation at four bits per dimension, and dot products with an 8-bit query.
//
// A row's width is a multiple of 128. In each 64 bytes, byte i holds dimension i in its low half and i + 64 in its high
// half. A code n stands for (n - 7.5) steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/matrix.h"

namespace whyvec::compute {

// For Gaussian values: the optimal step as a multiple of their RMS, and the resulting error in steps.
inline constexpr float kSq4Step = 0.3352F;
inline constexpr float kSq4Noise = 0.33F;

// Writes x.size() / 2 bytes, and returns the step.
float encode_sq4(std::span<const float> x, std::uint8_t* out);
void decode_sq4(const std::uint8_t* sq4, float step, std::span<float> out);

struct RowFactors {
  float step = 0;
  float bias = 0;
};

struct Sq4Rows {
  const std::uint8_t* sq4 = nullptr;  // Aligned to a cache line.
  const RowFactors* factors = nullptr;
};

class Sq4Query {
 public:
  explicit Sq4Query(std::span<const float> query);

  std::span<const std::int8_t> bytes() const { return bytes_; }
  float step() const { return step_; }
  float centring() const { return centring_; }

  // out[i] is about query . rows[picked[i]], plus that row's bias.
  void score(Sq4Rows rows, std::span<const std::uint32_t> picked, float* out) const;

 private:
  AlignedVector<std::int8_t> bytes_;
  float step_;
  float centring_;  // The query's product with a row of 7.5s, in its steps.
};

}  // namespace whyvec::compute
