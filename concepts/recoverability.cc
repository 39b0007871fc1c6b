#include "concepts/recoverability.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <vector>

#include "compute/dense.h"
#include "compute/linear_algebra.h"

namespace whyvec::concepts {
namespace {

using compute::SparseVector;

double mean_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Ridge regression in which each concept's weight is a shared weight plus its own, and only the latter is penalised. So
// rare concepts are treated like the others. The last two weights are the shared one and the intercept.
class Ridge {
 public:
  Ridge(std::span<const SparseVector> explanations, std::span<const float> scores, std::size_t concepts)
      : explanations_(explanations), scores_(scores), concepts_(concepts) {
    double squares = 0;
    for (const SparseVector& e : explanations) squares += compute::dot(e.values, e.values);
    if (squares > 0) scale_ = static_cast<float>(std::sqrt(static_cast<double>(explanations.size()) / squares));
  }

  // Fits the pairs before `end`, and returns R^2 on those from there to `test_end`.
  double judge(float ridge, std::size_t end, std::size_t test_end) const {
    const auto centre = static_cast<float>(mean_of(scores_.first(end)));
    std::vector<float> target(concepts_ + 2);
    for (std::size_t i = 0; i < end; ++i) add(i, scores_[i] - centre, target);
    const auto apply = [&](std::span<const float> w, std::span<float> out) {
      compute::combine(ridge, w, 0, w, out);
      compute::scale(out.last(2), 1e-3F);
      for (std::size_t i = 0; i < end; ++i) add(i, predict(i, w), out);
    };
    const std::vector<float> weights = compute::solve_symmetric(apply, target, 200);
    const double mean = mean_of(scores_.subspan(end, test_end - end));
    double error = 0;
    double variance = 0;
    for (std::size_t i = end; i < test_end; ++i) {
      error += std::pow(predict(i, weights) + centre - scores_[i], 2);
      variance += std::pow(scores_[i] - mean, 2);
    }
    return variance > 0 ? 1 - error / variance : 0;
  }

 private:
  float predict(std::size_t i, std::span<const float> w) const {
    const auto& [numbers, values] = explanations_[i];
    float sum = 0;
    for (std::size_t j = 0; j < numbers.size(); ++j) sum += values[j] * (w[numbers[j]] + w[concepts_]);
    return scale_ * sum + w.back();
  }

  void add(std::size_t i, float amount, std::span<float> out) const {
    const auto& [numbers, values] = explanations_[i];
    for (std::size_t j = 0; j < numbers.size(); ++j) {
      out[numbers[j]] += amount * scale_ * values[j];
      out[concepts_] += amount * scale_ * values[j];
    }
    out.back() += amount;
  }

  std::span<const SparseVector> explanations_;
  std::span<const float> scores_;
  std::size_t concepts_;
  float scale_ = 1;
};

}  // namespace

double recoverability(std::span<const SparseVector> explanations, std::span<const float> scores, std::size_t concepts) {
  assert(explanations.size() == scores.size());
  const Ridge model(explanations, scores, concepts);
  const std::size_t fitted = scores.size() * 4 / 5;
  const float ridge = std::ranges::max({0.003F, 0.01F, 0.03F, 0.1F, 0.3F, 1.0F, 3.0F, 10.0F}, {},
                                       [&](float tried) { return model.judge(tried, fitted * 4 / 5, fitted); });
  return model.judge(ridge, fitted, scores.size());
}

}  // namespace whyvec::concepts
