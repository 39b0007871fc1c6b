#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compute/gpu/warp.h"
#include "concepts/formulas.h"

namespace whyvec::concepts {

// One warp per side of a pair, where sides 2i and 2i + 1 form pair i. Computes that side's half of each result.
struct ImportanceKernel {
  static constexpr std::string_view kName = "importance";

  struct Side {
    double score;
    double baseline;
  };
  struct Half {
    double importance;
    double contribution;
  };

  Metric metric;
  std::uint32_t dimensions;
  float input_length;
  const float* directions;
  const float* squared_lengths;
  const float* bias;

  const float* embeddings;      // Each side's offset in the next two arrays, and then the end.
  const std::uint32_t* starts;  // Of each side's code in the next two, and then their end.
  const std::uint16_t* numbers;
  const float* activations;

  Side* sides;
  Half* halves;  // For each entry of the codes.

  WHYVEC_ON_GPU void operator()(const compute::Warp& warp, std::size_t side) const {
    const float* a = embeddings + side * dimensions;
    const float* b = embeddings + (side ^ 1U) * dimensions;
    const bool l2 = metric == Metric::kL2;
    const auto terms_along = [&](const float* v) {
      float p = 0;
      float q = 0;
      warp.for_each(dimensions, [&](std::uint32_t i) {
        p += v[i] * (l2 ? a[i] - b[i] : a[i]);
        q += v[i] * b[i];
      });
      const float all_p = warp.sum(p);
      return ConceptTerms{.p = all_p, .q = warp.sum(q)};
    };
    float distance = 0;
    warp.for_each(dimensions, [&](std::uint32_t i) { distance += (a[i] - b[i]) * (a[i] - b[i]); });
    const PairTerms t{warp.dot(a, b, dimensions), warp.dot(a, a, dimensions), warp.dot(b, b, dimensions),
                      warp.sum(distance)};
    const double scale = output_scale(t.aa, input_length);
    ConceptTerms of_bias = terms_along(bias);
    of_bias.u = scale;
    if (warp.is_first()) sides[side] = {score(metric, t), half_contribution(metric, t, of_bias)};

    // The warp takes the products together, and then each lane finishes one concept.
    const std::uint32_t end = starts[side + 1];
    for (std::uint32_t first = starts[side]; first < end; first += warp.lanes()) {
      ConceptTerms c;
      for (std::uint32_t j = 0; j < warp.lanes() && first + j < end; ++j) {
        const ConceptTerms along = terms_along(directions + std::size_t{numbers[first + j]} * dimensions);
        if (j == warp.lane()) c = along;
      }
      if (const std::uint32_t entry = first + warp.lane(); entry < end) {
        const std::size_t k = numbers[entry];
        c.u = scale * activations[entry];
        c.n = squared_lengths[k];
        halves[entry] = {safe_half_importance(metric, t, c, {a, b, directions + k * dimensions, dimensions}),
                         half_contribution(metric, t, c)};
      }
    }
  }
};

}  // namespace whyvec::concepts
