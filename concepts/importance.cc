#include "concepts/importance.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "compute/dense.h"
#include "concepts/formulas.h"

namespace whyvec::concepts {
namespace {

using compute::ConceptNumber;

// The concepts of either code, by rising number, with each side's activation or 0.
struct MergedCodes {
  std::vector<ConceptNumber> numbers;
  std::vector<float> in_a;
  std::vector<float> in_b;

  void assign(compute::SparseView a, compute::SparseView b) {
    numbers.resize(a.size() + b.size());
    in_a.resize(numbers.size());
    in_b.resize(numbers.size());
    constexpr unsigned kPastEnd = 1U << 16U;
    std::size_t count = 0;
    for (std::size_t i = 0, j = 0; i < a.size() || j < b.size(); ++count) {
      const unsigned next_a = i < a.size() ? a.numbers[i] : kPastEnd;
      const unsigned next_b = j < b.size() ? b.numbers[j] : kPastEnd;
      numbers[count] = static_cast<ConceptNumber>(std::min(next_a, next_b));
      in_a[count] = next_a <= next_b ? a.values[i++] : 0;
      in_b[count] = next_b <= next_a ? b.values[j++] : 0;
    }
    numbers.resize(count);
  }
};

}  // namespace

double half_importance_by_removal(Metric metric, std::span<const float> a, std::span<const float> b, double bb,
                                  double activation, std::span<const float> direction) {
  PairTerms before{.bb = bb};
  PairTerms after{.bb = bb};
  const auto add = [](PairTerms& t, double x, double y) {
    t.ab += x * y;
    t.aa += x * x;
    t.distance += (x - y) * (x - y);
  };
  for (std::size_t i = 0; i < a.size(); ++i) {
    add(before, a[i], b[i]);
    add(after, a[i] - activation * direction[i], b[i]);
  }
  const bool vanished = metric == Metric::kCosine && after.aa <= kVanished * before.aa;
  return score(metric, before) - (vanished ? 0 : score(metric, after));
}

Breakdown break_down(const Autoencoder& autoencoder, Metric metric, Encoded a, Encoded b) {
  struct Scratch {
    MergedCodes codes;
    std::vector<float> with_a, with_b, difference;
  };
  thread_local Scratch scratch;
  auto& [codes, with_a, with_b, difference] = scratch;
  codes.assign(a.code, b.code);
  with_a.resize(codes.numbers.size());
  with_b.resize(codes.numbers.size());

  PairTerms terms{.aa = compute::dot(a.embedding, a.embedding), .bb = compute::dot(b.embedding, b.embedding)};
  const std::span<const float> bias = autoencoder.dictionary().bias;
  double bias_a = 0;
  double bias_b = 0;
  if (metric == Metric::kL2) {  // Products with a - b and b - a stand in for those with a and b.
    difference.resize(a.embedding.size());
    compute::combine(1, a.embedding, -1, b.embedding, difference);
    terms.distance = compute::dot(difference, difference);
    compute::dot_rows(autoencoder.directions(), codes.numbers, difference, with_a.data());
    std::ranges::transform(with_a, with_b.begin(), std::negate{});
    bias_a = compute::dot(bias, difference);
    bias_b = -bias_a;
  } else {
    terms.ab = compute::dot(a.embedding, b.embedding);
    compute::dot_rows(autoencoder.directions(), codes.numbers, a.embedding, b.embedding, with_a.data(), with_b.data());
    bias_a = compute::dot(bias, a.embedding);
    bias_b = compute::dot(bias, b.embedding);
  }

  Breakdown result{.score = score(metric, terms), .parts = std::vector<Part>(codes.numbers.size())};
  const auto add_side = [&](Encoded self, Encoded other, const PairTerms t, const std::vector<float>& activations,
                            const std::vector<float>& p, const std::vector<float>& q, double bias_p, double bias_q) {
    const double scale = autoencoder.output_scale(t.aa);
    result.baseline += half_contribution(metric, t, {.u = scale, .p = bias_p, .q = bias_q});
    for (std::size_t i = 0; i < result.parts.size(); ++i) {
      if (activations[i] == 0) continue;
      Part& part = result.parts[i];
      part.number = codes.numbers[i];
      const ConceptTerms c{scale * activations[i], p[i], q[i], autoencoder.squared_length(part.number)};
      part.contribution += half_contribution(metric, t, c);
      part.importance += cancels(metric, t, c)
                             ? half_importance_by_removal(metric, self.embedding, other.embedding, t.bb, c.u,
                                                          autoencoder.directions()[part.number])
                             : half_importance(metric, t, c);
    }
  };
  add_side(a, b, terms, codes.in_a, with_a, with_b, bias_a, bias_b);
  add_side(b, a, terms.swapped(), codes.in_b, with_b, with_a, bias_b, bias_a);
  return result;
}

Breakdown break_down(const Autoencoder& autoencoder, const Similarity& similarity, Encoded a, Encoded b) {
  MergedCodes codes;
  codes.assign(a.code, b.code);
  const std::vector<double> whole_a(a.embedding.begin(), a.embedding.end());
  const std::vector<double> whole_b(b.embedding.begin(), b.embedding.end());
  const auto without = [&](std::span<const float> embedding, ConceptNumber number, double activation) {
    const double amount = activation * autoencoder.output_scale(compute::dot(embedding, embedding));
    std::vector<double> left(embedding.begin(), embedding.end());
    for (std::size_t i = 0; i < left.size(); ++i) left[i] -= amount * autoencoder.directions()[number][i];
    return left;
  };

  Breakdown result{.score = similarity(whole_a, whole_b)};
  for (std::size_t i = 0; i < codes.numbers.size(); ++i) {
    Part part{.number = codes.numbers[i]};
    if (codes.in_a[i] != 0) {
      part.importance += result.score - similarity(without(a.embedding, part.number, codes.in_a[i]), whole_b);
    }
    if (codes.in_b[i] != 0) {
      part.importance += result.score - similarity(whole_a, without(b.embedding, part.number, codes.in_b[i]));
    }
    result.parts.push_back(part);
  }
  return result;
}

compute::SparseVector explanation_vector(const Breakdown& breakdown) {
  compute::SparseVector vector;
  vector.numbers.reserve(breakdown.parts.size());
  vector.values.reserve(breakdown.parts.size());
  for (const Part& part : breakdown.parts) vector.push_back(part.number, static_cast<float>(part.importance));
  return vector;
}

double agreement(const Breakdown& a, const Breakdown& b) {
  double ab = 0;
  double aa = 0;
  double bb = 0;
  for (const Part& part : b.parts) bb += part.importance * part.importance;
  auto other = b.parts.begin();
  for (const Part& part : a.parts) {
    aa += part.importance * part.importance;
    while (other != b.parts.end() && other->number < part.number) ++other;
    if (other != b.parts.end() && other->number == part.number) ab += part.importance * other->importance;
  }
  return aa > 0 && bb > 0 ? ab / (std::sqrt(aa) * std::sqrt(bb)) : 0;
}

}  // namespace whyvec::concepts
