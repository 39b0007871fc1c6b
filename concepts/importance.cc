#include "concepts/importance.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "compute/dense.h"
#include "concepts/formulas.h"

namespace whyvec::concepts {

void MergedCodes::assign(compute::SparseView a, compute::SparseView b) {
  numbers.resize(a.size() + b.size());
  of_a.resize(a.size());
  of_b.resize(b.size());
  std::uint32_t count = 0;
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < a.size() && j < b.size()) {  // Branch-free, since half of the branches would be mispredicted.
    const compute::ConceptNumber next_a = a.numbers[i];
    const compute::ConceptNumber next_b = b.numbers[j];
    of_a[i] = of_b[j] = count;
    numbers[count++] = std::min(next_a, next_b);
    i += static_cast<std::size_t>(next_a <= next_b);
    j += static_cast<std::size_t>(next_b <= next_a);
  }
  for (; i < a.size(); ++i) numbers[of_a[i] = count++] = a.numbers[i];
  for (; j < b.size(); ++j) numbers[of_b[j] = count++] = b.numbers[j];
  numbers.resize(count);
}

std::vector<Part> MergedCodes::parts() const {
  std::vector<Part> result(numbers.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i].number = numbers[i];
  return result;
}

Breakdown break_down(const Autoencoder& autoencoder, Metric metric, const Encoded& a, const Encoded& b) {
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

  Breakdown result{.score = score(metric, terms), .parts = codes.parts()};
  const auto add_side = [&](const Encoded& self, const Encoded& other, const PairTerms t,
                            const std::vector<std::uint32_t>& places, const std::vector<float>& p,
                            const std::vector<float>& q, double bias_p, double bias_q) {
    const double scale = autoencoder.output_scale(t.aa);
    result.baseline += half_contribution(metric, t, {.u = scale, .p = bias_p, .q = bias_q});
    for (std::size_t i = 0; i < places.size(); ++i) {
      Part& part = result.parts[places[i]];
      const ConceptTerms c{scale * self.code.values[i], p[places[i]], q[places[i]],
                           autoencoder.squared_length(part.number)};
      part.contribution += half_contribution(metric, t, c);
      part.importance += safe_half_importance(
          metric, t, c,
          {self.embedding.data(), other.embedding.data(), autoencoder.directions()[part.number].data(), bias.size()});
    }
  };
  add_side(a, b, terms, codes.of_a, with_a, with_b, bias_a, bias_b);
  add_side(b, a, terms.swapped(), codes.of_b, with_b, with_a, bias_b, bias_a);
  return result;
}

Breakdown break_down(const Autoencoder& autoencoder, const Similarity& similarity, const Encoded& a, const Encoded& b) {
  MergedCodes codes;
  codes.assign(a.code, b.code);
  const std::vector<double> whole_a(a.embedding.begin(), a.embedding.end());
  const std::vector<double> whole_b(b.embedding.begin(), b.embedding.end());
  const auto without = [&](const Encoded& item, std::size_t entry) {
    const double amount =
        item.code.values[entry] * autoencoder.output_scale(compute::dot(item.embedding, item.embedding));
    std::vector<double> left(item.embedding.begin(), item.embedding.end());
    for (std::size_t i = 0; i < left.size(); ++i)
      left[i] -= amount * autoencoder.directions()[item.code.numbers[entry]][i];
    return left;
  };

  Breakdown result{.score = similarity(whole_a, whole_b), .parts = codes.parts()};
  for (std::size_t i = 0; i < a.code.size(); ++i)
    result.parts[codes.of_a[i]].importance += result.score - similarity(without(a, i), whole_b);
  for (std::size_t i = 0; i < b.code.size(); ++i)
    result.parts[codes.of_b[i]].importance += result.score - similarity(whole_a, without(b, i));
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
