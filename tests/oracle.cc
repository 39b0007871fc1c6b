#include "tests/oracle.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

namespace whyvec::oracle {

Vector widen(std::span<const float> vector) { return {vector.begin(), vector.end()}; }

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

double score(Metric metric, const Vector& a, const Vector& b) {
  if (metric == Metric::kDot) return dot(a, b);
  if (metric == Metric::kCosine)
    return dot(a, a) < 1e-20 || dot(b, b) < 1e-20 ? 0 : dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  return -std::sqrt(squares);
}

Sparse encode(const Dictionary& dictionary, std::span<const float> embedding) {
  const Vector x = widen(embedding);
  const double scale = dictionary.input_length > 0 ? dictionary.input_length / std::sqrt(dot(x, x)) : 1;
  std::vector<std::pair<double, std::uint32_t>> pre;
  for (std::uint32_t k = 0; k < dictionary.concepts(); ++k) {
    double sum = dictionary.encoder_bias[k];
    for (std::size_t i = 0; i < x.size(); ++i)
      sum += dictionary.encoder[k * x.size() + i] * (scale * x[i] - dictionary.bias[i]);
    pre.emplace_back(sum, k);
  }
  std::ranges::sort(pre, std::greater{});
  if (dictionary.active > 0 && !dictionary.grouped) pre.resize(dictionary.active);
  const auto at = [](const std::vector<float>& values, std::uint32_t k, double absent) {
    return values.empty() ? absent : values[k];
  };
  std::set<std::size_t> groups;
  Sparse code;
  for (const auto& [value, k] : pre) {
    if (dictionary.grouped && !groups.insert(k / (dictionary.concepts() / dictionary.active)).second) continue;
    const double activation = at(dictionary.gain, k, 1) * value + at(dictionary.shift, k, 0);
    if (value > at(dictionary.threshold, k, 0) && activation > 0) code[k] = activation;
  }
  return code;
}

Vector without(const Dictionary& dictionary, const Vector& a, std::uint32_t k, double activation) {
  const double scale = dictionary.input_length > 0 ? std::sqrt(dot(a, a)) / dictionary.input_length : 1;
  Vector left = a;
  for (std::size_t i = 0; i < a.size(); ++i) left[i] -= scale * activation * dictionary.directions[k * a.size() + i];
  return left;
}

Sparse importances(const Dictionary& dictionary, Metric metric, std::span<const float> a, const Sparse& code_a,
                   std::span<const float> b, const Sparse& code_b) {
  const Vector x = widen(a);
  const Vector y = widen(b);
  Sparse result;
  for (const auto& [k, u] : code_a) result[k] += score(metric, x, y) - score(metric, without(dictionary, x, k, u), y);
  for (const auto& [k, w] : code_b) result[k] += score(metric, x, y) - score(metric, x, without(dictionary, y, k, w));
  return result;
}

Sparse importances(const Dictionary& dictionary, Metric metric, std::span<const float> a, std::span<const float> b) {
  return importances(dictionary, metric, a, encode(dictionary, a), b, encode(dictionary, b));
}

double cosine(const Sparse& a, const Sparse& b) {
  const auto product = [](const Sparse& x, const Sparse& y) {
    double sum = 0;
    for (const auto& [k, value] : x) sum += y.contains(k) ? value * y.at(k) : 0;
    return sum;
  };
  return product(a, b) / std::sqrt(product(a, a) * product(b, b));
}

std::vector<Ranked> search(std::span<const Item> items, Metric metric, std::span<const float> query,
                           const std::function<bool(const Item&)>& passes) {
  const Vector asked = widen(query);
  std::vector<Ranked> ranked;
  for (const Item& item : items) {
    if (passes(item)) ranked.push_back({item.id, score(metric, asked, widen(item.vector))});
  }
  std::ranges::sort(ranked,
                    [](const Ranked& a, const Ranked& b) { return std::tie(b.score, a.id) < std::tie(a.score, b.id); });
  return ranked;
}

double recall(const SearchResult& found, const std::vector<Ranked>& truth, std::size_t k) {
  k = std::min(k, truth.size());
  if (k == 0) return found.empty() ? 1 : 0;
  const double bar = truth[k - 1].score - 1e-6 * std::abs(truth[k - 1].score);
  const std::span good(truth.begin(), std::ranges::find_if(truth, [&](const Ranked& r) { return r.score < bar; }));
  const auto count =
      std::ranges::count_if(found, [&](const Hit& hit) { return std::ranges::count(good, hit.id, &Ranked::id) > 0; });
  return static_cast<double>(count) / static_cast<double>(k);
}

}  // namespace whyvec::oracle
