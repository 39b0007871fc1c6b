#include <algorithm>
#include <cmath>
#include <ranges>

#include "compute/dense.h"
#include "compute/random.h"
#include "methods/concepts/anchoring.h"
#include "methods/concepts/prototype_head.h"
#include "methods/concepts/tracing.h"
#include "tests/fixtures.h"

namespace whyvec::testing {
namespace {

using compute::Matrix;

double cosine(std::span<const float> a, std::span<const float> b) {
  return compute::dot(a, b) / std::sqrt(compute::dot(a, a) * compute::dot(b, b));
}

// A third of each photo's positions have one of five planted directions. The sixth word has none.
struct PlantedWords {
  explicit PlantedWords(bool is_signed) : directions(6, 32) {
    compute::Random random(1);
    for (float& value : directions.values()) value = is_signed ? random.bell() : std::max(0.0F, random.bell());
    for (int photo = 0; photo < 80; ++photo) {
      Matrix& a = features.emplace_back(12, 32);
      Matrix& s = anchors.emplace_back(12, 6);
      for (float& value : a.values()) value = 0.1F * (is_signed ? random.bell() : 1 + random.symmetric());
      for (std::size_t p = 0; p < 12; ++p) {
        const std::size_t word = random.below(18);
        if (word < 6) s[p][word] = 1;
        if (word < 5) compute::combine(1, a[p], 1, directions[word], a[p]);
      }
    }
  }

  std::vector<concepts::Anchored> photos() const {
    std::vector<concepts::Anchored> all(features.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {features[i].view(), anchors[i].view()};
    return all;
  }

  Matrix directions;
  std::vector<Matrix> features;
  std::vector<Matrix> anchors;
};

TEST(Anchoring, NamesFollowDirectionsThoughTheCosinesAreNearlyCollinear) {
  for (const bool is_signed : {false, true}) {
    PlantedWords planted(is_signed);
    compute::Random random(2);
    for (Matrix& s : planted.anchors) {
      for (std::size_t p = 0; p < s.rows(); ++p) {
        const float shared = 0.25F + 0.05F * random.bell();
        for (std::size_t k = 0; k < 6; ++k)
          s[p][k] = shared + 0.01F * static_cast<float>(k) + 0.02F * s[p][k] + 0.001F * random.bell();
      }
    }
    const auto judge = [&] {
      const Matrix fitted = concepts::fit_directions(planted.photos(), compute::Job());
      const Matrix precision = concepts::precision_of(planted.photos(), fitted.view(), compute::Job());
      return concepts::evidence_for_words(planted.photos(), precision.view(), compute::Job(2));
    };
    EXPECT_LT(judge()[0], 0.5);
    concepts::sharpen(planted.anchors);
    const Matrix basis = concepts::fit_directions(planted.photos(), compute::Job(2));
    const std::vector<double> evidence = judge();
    for (std::size_t k = 0; k < 5; ++k) {
      EXPECT_GT(cosine(basis[k], planted.directions[k]), 0.97);
      EXPECT_GT(evidence[k], 0.9);
    }
    EXPECT_LT(evidence[5], 0.2);
    EXPECT_EQ(std::ranges::min(basis.view().values()) < 0, is_signed);
  }
}

// At the optimum the residual is at right angles to each row that is used, and leans away from the others.
TEST(Anchoring, MapsAreTheNonNegativeLeastSquares) {
  const PlantedWords planted(true);
  const concepts::Basis basis(planted.directions, planted.directions);
  const Matrix maps = basis.maps(planted.features[0].view());
  for (std::size_t p = 0; p < maps.columns(); ++p) {
    std::vector<float> residual(planted.features[0][p].begin(), planted.features[0][p].end());
    for (std::size_t k = 0; k < 6; ++k) compute::combine(1, residual, -maps[k][p], planted.directions[k], residual);
    for (std::size_t k = 0; k < 6; ++k) {
      const float derivative = compute::dot(residual, planted.directions[k]);
      EXPECT_GE(maps[k][p], 0);
      EXPECT_LT(maps[k][p] > 0 ? std::abs(derivative) : derivative, 0.06);
    }
  }
}

TEST(PrototypeHead, TheDerivativeIsTheAsymmetricLosss) {
  const auto sigmoid = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  for (const bool is_true : {false, true}) {
    const auto loss = [&](double logit) {
      const double q = std::max(sigmoid(logit) - 0.05, 0.0);
      return is_true ? -std::log(sigmoid(logit)) : -std::pow(q, 4) * std::log(1 - q);
    };
    for (const double logit : {-5.0, -1.0, 0.3, 4.0})
      EXPECT_NEAR(concepts::asymmetric_derivative(static_cast<float>(sigmoid(logit)), is_true),
                  (loss(logit + 1e-5) - loss(logit - 1e-5)) / 2e-5, 1e-5);
  }
}

TEST(PrototypeHead, FindsTheOnePositionThatBearsTheLabel) {
  compute::Random random(1);
  std::vector<Matrix> features(500, Matrix(9, 16));
  std::vector<concepts::Labelled> photos;
  for (std::size_t i = 0; i < features.size(); ++i) {
    for (float& value : features[i].values()) value = 2 + 0.3F * random.bell();
    features[i][i % 9][i % 4] += 3;
    photos.push_back({features[i].view(), i % 4});
  }
  const auto head = concepts::train_head(std::span(photos).first(400), {4, 32, 3}, 0, compute::Job(2));
  EXPECT_LE(head.kernels.rows(), 12);
  for (std::size_t i = 400; i < photos.size(); ++i) {
    const auto pooled = head.pool(photos[i].features);
    const std::vector<float> p = head.probabilities(pooled);
    for (std::size_t c = 0; c < 4; ++c) EXPECT_EQ(p[c] > 0.5, c == i % 4);
    const auto weights = head.weights[i % 4];
    EXPECT_LE(std::ranges::count_if(weights, [](float weight) { return weight != 0; }), 3);
    const auto contribution = [&](std::size_t k) { return weights[k] * pooled[k].z; };
    EXPECT_EQ(pooled[std::ranges::max(std::views::iota(std::size_t{0}, pooled.size()), {}, contribution)].highest,
              i % 9);
  }
}

TEST(Tracing, TheThresholdIsTheTailsQuantile) {
  std::vector<float> exponential(20'000);
  for (std::size_t i = 0; i < exponential.size(); ++i)
    exponential[i] = -std::log((static_cast<float>(i) + 0.5F) / 20'000);
  EXPECT_NEAR(concepts::tail_threshold(exponential), -std::log(0.05), 0.01);
  EXPECT_EQ(concepts::tail_threshold({2}), 2);
}

}  // namespace
}  // namespace whyvec::testing
