#include "concepts/definition.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>
#include <vector>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "concepts/autoencoder.h"
#include "concepts/diffusion.h"
#include "whyvec/error.h"

namespace whyvec::concepts {
namespace {

using compute::MatrixView;
using Vector = std::vector<float>;

constexpr double kUsualShare = 0.02;
constexpr std::size_t kFewExamples = 100;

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

// Applies the inverse of the items' covariance, shrunk towards a sphere, so that rare directions count for more.
// At a `strength` of 1 it is shrunk halfway.
class Whitening {
 public:
  Whitening(MatrixView items, std::span<const float> mean, float strength) : centred_(items.rows, items.columns) {
    for (std::size_t i = 0; i < items.rows; ++i) compute::combine(1, items[i], -1, mean, centred_[i]);
    const float length = std::sqrt(compute::dot(centred_.values(), centred_.values()));
    if (length > 0) compute::scale(centred_.values(), std::sqrt(strength * static_cast<float>(items.columns)) / length);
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
// recall^2 over the share of items that pass, which is at most `most`.
float best_threshold(const Bell& examples, const Vector& others, std::optional<double> odds, double most = 1) {
  const auto count = static_cast<double>(others.size());
  std::size_t best = 0;
  double best_merit = 0;
  for (std::size_t i = 0; i < others.size(); ++i) {
    const double recall = examples.share_above(others[i]);
    const double passing = static_cast<double>(i + 1) / count;
    const double merit = odds ? recall / (recall + 1 + passing / *odds) : recall * recall / (passing + 0.005);
    if (merit <= best_merit || passing > most) continue;
    best_merit = merit;
    best = i;
  }
  return just_above(others, best);
}

// A linear discriminant between some of the examples and an origin.
class Discriminant {
 public:
  // Whitening magnifies the noise in a mean of few examples, so it grows with their number. The unlabelled items make
  // up for what few examples lack, unless counter-examples say what to tell them from.
  Discriminant(const Evidence& evidence, const Vector& centre, const Vector& origin)
      : examples_(evidence.examples),
        origin_(origin),
        whiten_(evidence.items, centre, std::min(1.0F, 0.075F + static_cast<float>(examples_.rows) / 40)) {
    constexpr std::size_t kLeastItems = 500;  // Among fewer, an item's neighbours are mostly of other kinds.
    if (evidence.items.rows < kLeastItems || examples_.rows < 2 || examples_.rows > kFewExamples ||
        evidence.counter_examples.rows > 0)
      return;
    // A copy of an example among the items would give it away when it is held out.
    std::vector<std::span<const float>> rows;
    rows.reserve(examples_.rows + evidence.items.rows);
    for (std::size_t i = 0; i < examples_.rows; ++i) rows.push_back(examples_[i]);
    for (std::size_t i = 0; i < evidence.items.rows; ++i) {
      const auto is_it = [&](auto example) { return std::ranges::equal(example, evidence.items[i]); };
      if (std::ranges::none_of(rows | std::views::take(examples_.rows), is_it)) rows.push_back(evidence.items[i]);
    }
    centred_ = compute::gather(rows.size(), [&](std::size_t i) { return difference(rows[i], centre); });
    diffusion_.emplace(centred_.view());
  }

  // Fits it to all examples, or to all but each `folds`th from `fold` on. The direction is 0 if they are at the origin.
  OwnConcept fit(std::size_t fold = 0, std::size_t folds = 0) const {
    std::vector<std::size_t> used;
    for (std::size_t i = 0; i < examples_.rows; ++i) {
      if (folds == 0 || i % folds != fold) used.push_back(i);
    }
    OwnConcept own{.direction = Vector(origin_.size())};
    for (const std::size_t i : used)
      compute::combine(1, own.direction, 1 / static_cast<float>(used.size()), examples_[i], own.direction);
    compute::combine(1, own.direction, -1, origin_, own.direction);
    normalise(own.direction);
    if (diffusion_) {
      const Vector around = diffusion_->mean_around(used);
      compute::combine(0.25F, own.direction, input_scale(around, 1), around, own.direction);
      normalise(own.direction);
    }
    own.encoder = whiten_(own.direction);
    // An activation is then a length along the direction.
    if (const float gain = compute::dot(own.encoder, own.direction); gain > 0) compute::scale(own.encoder, 1 / gain);
    own.bias = -compute::dot(own.encoder, origin_);
    return own;
  }

  // Cross-validates, since each example pulls the fit towards itself, which an unseen one would not do. `usual` is the
  // mean squared score of other items, and serves as a prior.
  Bell unseen_examples(double usual) const {
    const std::size_t folds = std::min<std::size_t>(examples_.rows, 6);
    std::vector<double> scores;
    for (std::size_t fold = 0; fold < folds; ++fold) {
      const OwnConcept own = fit(fold, folds);
      for (std::size_t i = fold; i < examples_.rows; i += folds)
        scores.push_back(compute::dot(examples_[i], own.encoder) + own.bias);
    }
    const auto n = static_cast<double>(scores.size());
    const double mean = std::ranges::fold_left(scores, 0.0, std::plus{}) / n;
    double squares = 0;
    for (const double score : scores) squares += std::pow(score - mean, 2);
    return {mean, std::sqrt((squares + 2 * usual) / (n + 1))};
  }

 private:
  MatrixView examples_;
  const Vector& origin_;
  Whitening whiten_;
  compute::Matrix centred_;  // The examples, and then the other items.
  std::optional<Diffusion> diffusion_;
};

float threshold_for(const Evidence& evidence, const Discriminant& discriminant, const OwnConcept& own) {
  const bool contrasts = evidence.counter_examples.rows > 0;
  const Vector all = scores_of(evidence.items, own);
  const Vector others = contrasts ? scores_of(evidence.counter_examples, own) : all;
  const Bell unseen = discriminant.unseen_examples(compute::dot(others, others) / static_cast<double>(others.size()));
  // A few examples are no evidence that most items have the concept.
  const float unlabelled = best_threshold(unseen, all, std::nullopt, evidence.examples.rows > kFewExamples ? 1 : 0.5);
  if (!contrasts) return unlabelled;
  // A few counter-examples do not cover all that the concept is not.
  const float labelled = best_threshold(unseen, others, evidence.odds);
  return others.size() > kFewExamples ? labelled : std::max(labelled, unlabelled);
}

}  // namespace

OwnConcept define(const Evidence& evidence) {
  const Vector centre = mean_of(evidence.items);
  const MatrixView examples = evidence.examples;
  const Vector origin = evidence.counter_examples.rows > 0 ? mean_of(evidence.counter_examples) : centre;
  Vector way = examples.rows > 0 ? difference(mean_of(examples), origin) : Vector(std::from_range, evidence.direction);
  const float length = std::sqrt(compute::dot(way, way));
  if (!std::isfinite(length) || length <= 1e-5F * std::sqrt(compute::dot(centre, centre)))
    throw Error(ErrorCode::kInvalidArgument, "the concept has no direction: its examples are like the other items");
  compute::scale(way, 1 / length);

  const Discriminant discriminant(evidence, centre, origin);
  OwnConcept own = examples.rows > 0 ? discriminant.fit()
                                     : OwnConcept{.encoder = way, .direction = way, .bias = -compute::dot(way, origin)};
  if (evidence.share || examples.rows < 2) {
    const Vector scores = scores_of(evidence.items, own);
    const double passing = evidence.share.value_or(kUsualShare) * static_cast<double>(scores.size());
    own.threshold = just_above(scores, std::min(static_cast<std::size_t>(std::ceil(passing)), scores.size() - 1));
  } else {
    // However little the examples have in common, most of them have the concept.
    const Vector scores = scores_of(examples, own);
    const float median = scores[scores.size() / 2];
    own.threshold = std::min(threshold_for(evidence, discriminant, own), median - 0.01F * std::abs(median));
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
