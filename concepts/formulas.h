// Importance and contribution in closed form. Each function gives a's half; swap the sides for b's.
#pragma once

#include <algorithm>
#include <cmath>

#include "whyvec/item.h"

namespace whyvec::concepts {

// Under cosine and dot, a's half is linear in (ab, q) while bb is held at 1. Groups rely on that.
struct PairTerms {
  double ab = 0;        // a . b
  double aa = 0;        // |a|^2
  double bb = 0;        // |b|^2
  double distance = 0;  // |a - b|^2, for l2

  PairTerms swapped() const { return {ab, bb, aa, distance}; }
};

// One concept of a's, with direction v.
struct ConceptTerms {
  double u = 0;  // Its activation, in a's space.
  double p = 0;  // v . a; under l2, v . (a - b)
  double q = 0;  // v . b; unused under l2
  double n = 0;  // |v|^2
};

inline double score(Metric metric, const PairTerms& t) {
  if (metric == Metric::kDot) return t.ab;
  if (metric == Metric::kCosine) return t.ab / std::sqrt(t.aa * t.bb);
  return 0 - std::sqrt(t.distance);
}

// The squared length that the removal changes: of a, or under l2 of a - b.
inline double length_before(Metric metric, const PairTerms& t) { return metric == Metric::kL2 ? t.distance : t.aa; }

inline double length_after(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  return std::max(0.0, length_before(metric, t) - 2 * c.u * c.p + c.u * c.u * c.n);
}

// What is left of a vector counts as zero below this share of its squared length: float32 holds no more.
inline constexpr double kVanished = 1e-12;

inline double half_importance(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  if (metric == Metric::kDot) return c.u * c.q;
  const double left = length_after(metric, t, c);
  if (metric == Metric::kL2) return score(metric, t) + std::sqrt(left);
  return score(metric, t) - (left <= kVanished * t.aa ? 0 : (t.ab - c.u * c.q) / std::sqrt(left * t.bb));
}

inline double half_contribution(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  if (metric == Metric::kDot) return c.u * c.q / 2;
  if (metric == Metric::kCosine) return c.u * c.q / (2 * std::sqrt(t.aa * t.bb));
  return t.distance > 0 ? -c.u * c.p / std::sqrt(t.distance) : 0;
}

// Whether the removal leaves so little that float32 dot products no longer carry the closed form.
inline bool cancels(Metric metric, const PairTerms& t, const ConceptTerms& c) {
  return metric != Metric::kDot && length_after(metric, t, c) < 0.01 * length_before(metric, t);
}

}  // namespace whyvec::concepts
