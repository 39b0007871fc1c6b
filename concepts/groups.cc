#include "concepts/groups.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "compute/dense.h"
#include "compute/random.h"
#include "concepts/formulas.h"

namespace whyvec::concepts {
namespace {

using Group = std::span<const std::uint32_t>;

struct Totals {
  struct Sums {
    double importance = 0;
    double squares = 0;
    double contribution = 0;
    bool present = false;
  };

  double pairs = 0;
  double score = 0;
  double score_squares = 0;
  double baseline = 0;
  std::vector<Sums> concepts;

  explicit Totals(std::size_t size) : concepts(size) {}

  void add(const Part& part) {
    Sums& sums = concepts[part.number];
    sums = {sums.importance + part.importance, sums.squares + part.importance * part.importance,
            sums.contribution + part.contribution, true};
  }

  void add(const Totals& other) {
    pairs += other.pairs;
    score += other.score;
    score_squares += other.score_squares;
    baseline += other.baseline;
    for (std::size_t k = 0; k < concepts.size(); ++k) {
      concepts[k].importance += other.concepts[k].importance;
      concepts[k].squares += other.concepts[k].squares;
      concepts[k].contribution += other.concepts[k].contribution;
      concepts[k].present |= other.concepts[k].present;
    }
  }

  GroupBreakdown mean(bool sampled) const {
    const auto error = [&](double sum, double squares) {
      return sampled ? std::sqrt(std::max(0.0, squares - sum * sum / pairs)) / pairs : 0;
    };
    GroupBreakdown result{
        {.score = score / pairs, .baseline = baseline / pairs}, sampled, error(score, score_squares), pairs};
    for (std::size_t k = 0; k < concepts.size(); ++k) {
      const Sums& sums = concepts[k];
      if (!sums.present) continue;
      result.parts.push_back(
          {static_cast<compute::ConceptNumber>(k), sums.importance / pairs, sums.contribution / pairs});
      result.standard_error = std::max(result.standard_error, error(sums.importance, sums.squares));
    }
    return result;
  }
};

// Runs body(i, total) over [0, count) on copies of `zero`, and returns the partial totals in a deterministic order.
template <class Total, class Body>
std::vector<Total> partial_totals(std::size_t count, const Total& zero, const compute::Job& job, const Body& body) {
  const std::size_t grain = std::max<std::size_t>(1024, compute::ceil_div(count, 64));
  std::vector<Total> totals(compute::ceil_div(count, grain), zero);
  job.parallel_for(count, grain, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) body(i, totals[first / grain]);
  });
  return totals;
}

// The factor by which an embedding is scaled when it is added to a sum.
double weight_of(Metric metric, std::span<const float> x) { return metric == Metric::kCosine ? input_scale(x, 1) : 1; }

// Sums `group`'s halves over its pairs with `others`. By linearity, each item is paired once with the others' sum.
Totals halves(const Autoencoder& autoencoder, Metric metric, Group group, const Others& others, const ItemAt& item_at,
              const compute::Job& job) {
  const std::vector<float> everyone(others.sum.begin(), others.sum.end());
  std::vector<float> with_everyone(autoencoder.size());
  for (std::size_t k = 0; k < with_everyone.size(); ++k)
    with_everyone[k] = compute::dot(autoencoder.directions()[k], everyone);
  Totals result(autoencoder.size());
  for (const Totals& part : partial_totals(group.size(), result, job, [&](std::size_t i, Totals& total) {
         thread_local std::vector<float> rest, p;
         const auto [a, code] = item_at(group[i]);
         const bool among_others = std::ranges::binary_search(others.here, group[i]);
         if (among_others && others.count == 1) return;
         rest.resize(a.size());
         p.resize(code.size());
         const double own = among_others ? weight_of(metric, a) : 0;
         compute::combine(static_cast<float>(-own), a, 1, everyone, rest);
         compute::dot_rows(autoencoder.directions(), code.numbers, a, p.data());

         const PairTerms t{.ab = compute::dot(a, rest), .aa = compute::dot(a, a), .bb = 1};
         const double scale = autoencoder.output_scale(t.aa);
         total.pairs += static_cast<double>(others.count - (among_others ? 1 : 0)) / 2;
         total.score += score(metric, t) / 2;
         total.baseline +=
             half_contribution(metric, t, {.u = scale, .q = compute::dot(autoencoder.dictionary().bias, rest)});
         for (std::size_t j = 0; j < code.size(); ++j) {
           const auto k = code.numbers[j];
           const ConceptTerms c{scale * code.values[j], p[j], with_everyone[k] - own * p[j],
                                autoencoder.squared_length(k)};
           const double importance = safe_half_importance(
               metric, t, c, {a.data(), rest.data(), autoencoder.directions()[k].data(), a.size()});
           total.add({k, importance, half_contribution(metric, t, c)});
         }
       })) {
    result.add(part);
  }
  return result;
}

}  // namespace

std::vector<double> sum_of(Group group, Metric metric, const ItemAt& item_at, const compute::Job& job) {
  std::vector<double> sum(item_at(group[0]).embedding.size());
  for (const auto& part : partial_totals(group.size(), sum, job, [&](std::size_t i, std::vector<double>& total) {
         const auto x = item_at(group[i]).embedding;
         const double weight = weight_of(metric, x);
         for (std::size_t j = 0; j < x.size(); ++j) total[j] += weight * x[j];
       })) {
    std::ranges::transform(sum, part, sum.begin(), std::plus{});
  }
  return sum;
}

GroupBreakdown halves_of(const Autoencoder& autoencoder, Metric metric, Group group, const Others& others,
                         const ItemAt& item_at, const compute::Job& job) {
  return halves(autoencoder, metric, group, others, item_at, job).mean(false);
}

Draw draw_pairs(std::size_t first, std::size_t second, std::size_t sample, std::size_t most) {
  Draw draw{.sampled = first > most / second};
  compute::Random random(0);
  for (std::size_t i = 0; i < (draw.sampled ? sample : first * second); ++i)
    draw.pairs.push_back(draw.sampled ? std::array{random.below(first), random.below(second)}
                                      : std::array{i / second, i % second});
  return draw;
}

GroupBreakdown break_down_pairs(const Autoencoder& autoencoder, Metric metric, Group ends, bool sampled,
                                const ItemAt& item_at, const compute::Job& job) {
  Totals result(autoencoder.size());
  for (const Totals& part : partial_totals(ends.size() / 2, result, job, [&](std::size_t i, Totals& total) {
         const Breakdown one = break_down(autoencoder, metric, item_at(ends[2 * i]), item_at(ends[2 * i + 1]));
         total.pairs += 1;
         total.score += one.score;
         total.score_squares += one.score * one.score;
         total.baseline += one.baseline;
         for (const Part& p : one.parts) total.add(p);
       })) {
    result.add(part);
  }
  return result.mean(sampled);
}

GroupBreakdown break_down_groups(const Autoencoder& autoencoder, Metric metric, Group first, Group second,
                                 std::size_t sample, const ItemAt& item_at, const compute::Job& job) {
  assert(std::ranges::is_sorted(first) && std::ranges::is_sorted(second));
  if (metric == Metric::kL2 || std::max(first.size(), second.size()) > sample) {
    if (metric == Metric::kL2) sample = std::min(sample, kSampledPairs);
    const Draw draw = draw_pairs(first.size(), second.size(), sample, sample);
    std::vector<std::uint32_t> ends;
    for (const auto& [a, b] : draw.pairs) {
      if (first[a] != second[b]) ends.insert(ends.end(), {first[a], second[b]});
    }
    return break_down_pairs(autoencoder, metric, ends, draw.sampled, item_at, job);
  }
  const auto side = [&](Group group, Group others) {
    return halves(autoencoder, metric, group, {others, others.size(), sum_of(others, metric, item_at, job)}, item_at,
                  job);
  };
  Totals totals = side(first, second);
  totals.add(std::ranges::equal(first, second) ? Totals(totals) : side(second, first));
  return totals.mean(false);
}

GroupBreakdown combined(const GroupBreakdown& a, double factor, const GroupBreakdown& b) {
  std::map<compute::ConceptNumber, Part> parts;
  for (const Part& part : a.parts) parts[part.number] = part;
  for (const Part& part : b.parts) {
    Part& left = parts[part.number];
    left = {part.number, left.importance + factor * part.importance, left.contribution + factor * part.contribution};
  }
  GroupBreakdown result{{.score = a.score + factor * b.score, .baseline = a.baseline + factor * b.baseline},
                        a.sampled || b.sampled,
                        std::hypot(a.standard_error, factor * b.standard_error)};
  for (const auto& [number, part] : parts) result.parts.push_back(part);
  return result;
}

}  // namespace whyvec::concepts
