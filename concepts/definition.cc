#include "concepts/definition.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "whyvec/error.h"

namespace whyvec::concepts {
namespace {

using compute::MatrixView;
using Vector = std::vector<float>;

constexpr double kUsualShare = 0.02;

Vector mean_of(MatrixView rows) {
  Vector mean(rows.columns);
  for (std::size_t i = 0; i < rows.rows; ++i)
    compute::combine(1, mean, 1 / static_cast<float>(rows.rows), rows[i], mean);
  return mean;
}

Vector difference(std::span<const float> a, std::span<const float> b) {
  Vector result(a.size());
  compute::combine(1, a, -1, b, result);
  return result;
}

// Applies the inverse of the items' covariance, shrunk halfway to a sphere, so that rare directions count for more.
class Whitening {
 public:
  Whitening(MatrixView items, std::span<const float> mean) : centred_(items.rows, items.columns) {
    for (std::size_t i = 0; i < items.rows; ++i) compute::combine(1, items[i], -1, mean, centred_[i]);
    const float length = std::sqrt(compute::dot(centred_.values(), centred_.values()));
    if (length > 0) compute::scale(centred_.values(), std::sqrt(static_cast<float>(items.columns)) / length);
  }

  Vector operator()(std::span<const float> x) const {
    const auto apply = [&](std::span<const float> v, std::span<float> out) {
      std::ranges::copy(v, out.begin());
      for (std::size_t i = 0; i < centred_.rows(); ++i)
        compute::combine(1, out, compute::dot(centred_[i], v), centred_[i], out);
    };
    return compute::solve_symmetric(apply, x, 40);
  }

 private:
  compute::Matrix centred_;
};

Vector scores_of(MatrixView rows, const OwnConcept& own) {
  Vector scores(rows.rows);
  for (std::size_t i = 0; i < rows.rows; ++i) scores[i] = compute::dot(rows[i], own.encoder) + own.bias;
  std::ranges::sort(scores, std::greater{});
  return scores;
}

// Returns a threshold just above scores[i], of descending scores. It equals no score, so rounding cannot decide.
float just_above(const Vector& scores, std::size_t i) {
  const auto tied = std::ranges::find(scores, scores[i]);
  return tied == scores.begin() ? scores[i] + 1e-3F * std::abs(scores[i]) : std::midpoint(tied[-1], scores[i]);
}

// A Gaussian model of the scores that unseen examples would get.
struct Bell {
  double mean = 0;
  double deviation = 0;

  double share_above(double threshold) const {
    return std::erfc((threshold - mean) / (deviation + 1e-30) / std::numbers::sqrt2) / 2;
  }
};

// Maximises F1 if there are counter-examples. Without them, the other items may be unlabelled examples, so it maximises
// recall^2 over the share of items that pass.
float best_threshold(const Bell& examples, const Vector& others, std::optional<double> odds) {
  const auto count = static_cast<double>(others.size());
  std::size_t best = 0;
  double best_merit = 0;
  for (std::size_t i = 0; i < others.size(); ++i) {
    const double recall = examples.share_above(others[i]);
    const double passing = static_cast<double>(i + 1) / count;
    const double merit = odds ? recall / (recall + 1 + passing / *odds) : recall * recall / (passing + 0.005);
    if (merit <= best_merit) continue;
    best_merit = merit;
    best = i;
  }
  return just_above(others, best);
}

}  // namespace

OwnConcept define(const Evidence& evidence) {
  const Vector centre = mean_of(evidence.items);
  const MatrixView examples = evidence.examples;
  const bool contrasts = evidence.counter_examples.rows > 0;
  const Vector origin = contrasts ? mean_of(evidence.counter_examples) : centre;
  OwnConcept own;
  own.direction =
      examples.rows > 0 ? difference(mean_of(examples), origin) : Vector(std::from_range, evidence.direction);
  const float length = std::sqrt(compute::dot(own.direction, own.direction));
  if (!std::isfinite(length) || length <= 1e-5F * std::sqrt(compute::dot(centre, centre)))
    throw Error(ErrorCode::kInvalidArgument, "the concept has no direction: its examples are like the other items");
  compute::scale(own.direction, 1 / length);

  const Whitening whiten(evidence.items, centre);
  own.encoder = examples.rows > 0 ? whiten(own.direction) : own.direction;
  const float gain = 1 / compute::dot(own.encoder, own.direction);  // So an activation is a length along the direction.
  compute::scale(own.encoder, gain);
  own.bias = -compute::dot(own.encoder, origin);

  const Vector scores = scores_of(contrasts && !evidence.share ? evidence.counter_examples : evidence.items, own);
  if (evidence.share || examples.rows < 2) {
    const double passing = evidence.share.value_or(kUsualShare) * static_cast<double>(scores.size());
    own.threshold = just_above(scores, std::min(static_cast<std::size_t>(std::ceil(passing)), scores.size() - 1));
  } else {
    // Correct for overfitting: each example pulled the encoder towards itself, which an unseen one would not have done.
    const auto n = static_cast<double>(examples.rows);
    const std::size_t tried = std::min<std::size_t>(examples.rows, 8);
    double pull = 0;
    for (std::size_t i = 0; i < tried; ++i) {
      const Vector x = difference(examples[i], origin);
      pull += gain / length * compute::dot(x, whiten(x)) / static_cast<double>(tried);
    }
    double squares = 0;
    for (const float score : scores_of(examples, own)) squares += std::pow(score - length, 2);
    const double usual = compute::dot(scores, scores) / static_cast<double>(scores.size());
    const Bell further{(n * length - pull) / (n - 1), std::sqrt((squares + 2 * usual) / (n + 1))};
    own.threshold = best_threshold(further, scores, contrasts ? std::optional(evidence.odds) : std::nullopt);
  }
  own.bias -= std::min(own.threshold, 0.0F);  // Activations are above 0.
  own.threshold = std::max(own.threshold, 0.0F);
  return own;
}

Dictionary dictionary_of(std::span<const OwnConcept> own, bool unit_length) {
  assert(!own.empty());
  Dictionary result{.dimensions = own[0].direction.size(), .input_length = unit_length ? 1.0F : 0};
  result.bias.resize(result.dimensions);
  for (const OwnConcept& one : own) {
    result.encoder.append_range(one.encoder);
    result.directions.append_range(one.direction);
    result.encoder_bias.push_back(one.bias);
    result.threshold.push_back(one.threshold);
  }
  return result;
}

}  // namespace whyvec::concepts
