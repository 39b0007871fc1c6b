// The float32 steps of a transformer, dispatched at run time to the widest SIMD that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::compute {

struct LayerNorm {
  // `out` may be `x`.
  void operator()(std::span<const float> x, std::span<float> out) const;

  std::vector<float> gain;
  std::vector<float> bias;
  float epsilon = 0;
};

enum class Gelu : std::uint8_t { kErf, kTanh };

// The error is below 1e-4. `out` may be `x`.
void gelu(Gelu kind, std::span<const float> x, std::span<float> out);

// One head's scaled dot-product attention within one sequence.
struct Attention {
  std::size_t tokens = 0;
  std::size_t width = 0;  // Of the head.
  const float* queries = nullptr;
  const float* keys = nullptr;
  const float* values = nullptr;
  std::size_t stride = 0;  // Between the tokens of those three.
  float* out = nullptr;
  std::size_t out_stride = 0;
  const float* bias = nullptr;  // If not null, bias[j - i] is added to the score of query i for key j.
};

void attend(const Attention& head);

}  // namespace whyvec::compute
