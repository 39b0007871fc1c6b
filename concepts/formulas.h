// Activation, importance and contribution in closed form, shared by the CPU and the GPU. The pair functions return side
// a's half of the result; swap the sides to get b's.
#pragma once

#include <cmath>
#include <cstddef>

#include "compute/gpu/warp.h"
#include "whyvec/item.h"

namespace whyvec::concepts {

// The factor that takes an embedding to a dictionary's input space.
WHYVEC_ON_BOTH inline float input_scale(float squared_length, float input_length) {
  if (input_length == 0) return 1;
  return squared_length > 0 ? input_length / std::sqrt(squared_length) : 0;
}

// Activations are in the dictionary's input space. This factor takes them to the space of an embedding.
WHYVEC_ON_BOTH inline double output_scale(double squared_length, float input_length) {
  return input_length == 0 ? 1 : std::sqrt(squared_length) / input_length;
}

// Points to a Dictionary's arrays of these names. Null for an empty array.
struct Gates {
  const float* threshold = nullptr;
  const float* gain = nullptr;
  const float* shift = nullptr;

  // The concept fires if this is above 0.
  WHYVEC_ON_BOTH float activation(std::size_t k, float pre) const {
    if (pre <= (threshold != nullptr ? threshold[k] : 0)) return 0;
    return (gain != nullptr ? gain[k] : 1) * pre + (shift != nullptr ? shift[k] : 0);
  }
};

// Under cosine and dot, a's half is linear in (ab, q) while bb is held at 1. Groups rely on that.
struct PairTerms {
  double ab = 0;        // a . b
  double aa = 0;        // |a|^2
  double bb = 0;        // |b|^2
  double distance = 0;  // |a - b|^2, for l2

  WHYVEC_ON_BOTH PairTerms swapped() const { return {ab, bb, aa, distance}; }
};

// One concept of a's, with direction v.
struct ConceptTerms {
  double u = 0;  // Its activation, in a's space.
  double p = 0;  // v . a; under l2, v . (a - b)
  double q = 0;  // v . b; unused under l2
  double n = 0;  // |v|^2
};

WHYVEC_ON_BOTH inline double score(Metric metric, const PairTerms& t) {
  if (metric == Metric::kDot) return t.ab;
  if (metric == Metric::kCosine) return t.ab / std::sqrt(t.aa * t.bb);
  return 0 - std::sqrt(t.distance);
}

// The squared length that the removal changes: of a, or under l2 of a - b.
WHYVEC_ON_BOTH inline double length_before(Metric metric, const PairTerms& t) {
  return metric == Metric::kL2 ? t.distance : t.aa;
}

WHYVEC_ON_BOTH inline double length_after(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  const double left = length_before(metric, t) - 2 * c.u * c.p + c.u * c.u * c.n;
  return left > 0 ? left : 0;
}

// A vector counts as zero below this fraction of its original squared length, which is the limit of float32.
inline constexpr double kVanished = 1e-12;

WHYVEC_ON_BOTH inline double half_importance(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  if (metric == Metric::kDot) return c.u * c.q;
  const double left = length_after(metric, t, c);
  if (metric == Metric::kL2) return score(metric, t) + std::sqrt(left);
  return score(metric, t) - (left <= kVanished * t.aa ? 0 : (t.ab - c.u * c.q) / std::sqrt(left * t.bb));
}

WHYVEC_ON_BOTH inline double half_contribution(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  if (metric == Metric::kDot) return c.u * c.q / 2;
  if (metric == Metric::kCosine) return c.u * c.q / (2 * std::sqrt(t.aa * t.bb));
  return t.distance > 0 ? -c.u * c.p / std::sqrt(t.distance) : 0;
}

struct PairVectors {
  const float* a;
  const float* b;
  const float* direction;
  std::size_t dimensions;
};

// Like half_importance(), but recomputes in float64 if the removal leaves too little for float32 dot products.
WHYVEC_ON_BOTH inline double safe_half_importance(Metric metric, const PairTerms& t, const ConceptTerms& c,
                                                  const PairVectors& v) {
  if (metric == Metric::kDot || length_after(metric, t, c) >= 0.01 * length_before(metric, t)) [[likely]]
    return half_importance(metric, t, c);
  PairTerms before{.bb = t.bb};
  PairTerms after{.bb = t.bb};
  const auto add = [](PairTerms& terms, double x, double y) {
    terms.ab += x * y;
    terms.aa += x * x;
    terms.distance += (x - y) * (x - y);
  };
  for (std::size_t i = 0; i < v.dimensions; ++i) {
    add(before, v.a[i], v.b[i]);
    add(after, v.a[i] - c.u * v.direction[i], v.b[i]);
  }
  const bool vanished = metric == Metric::kCosine && after.aa <= kVanished * before.aa;
  return score(metric, before) - (vanished ? 0 : score(metric, after));
}

}  // namespace whyvec::concepts
