#include "concepts/training/training.h"

#include <Eigen/Eigenvalues>
#include <numeric>
#include <ranges>
#include <set>

#include "compute/dense.h"
#include "compute/random.h"
#include "concepts/autoencoder.h"
#include "concepts/training/backprop.h"
#include "tests/fixtures.h"
#include "tests/oracle.h"

namespace whyvec::concepts {
namespace {

using oracle::Vector;
using testing::random_floats;

// The loss of backprop.h in float64, with each row's concepts held fixed.
struct PlainLoss {
  static constexpr std::size_t kRows = 5;
  static constexpr std::size_t kWidth = 6;
  static constexpr std::size_t kConcepts = 10;

  Vector inputs = oracle::widen(random_floats(kRows * kWidth, 1));
  Vector encoder = oracle::widen(random_floats(kConcepts * kWidth, 2));
  Vector directions = oracle::widen(random_floats(kConcepts * kWidth, 3));
  Vector encoder_bias = oracle::widen(random_floats(kConcepts, 4));
  Vector bias = oracle::widen(random_floats(kWidth, 5));

  static std::vector<std::size_t> chosen(std::size_t row, bool auxiliary) {
    if (auxiliary) return {8 + row % 2};
    std::vector<std::size_t> code(2 + row);  // Some are shorter than kLeading, and some longer.
    for (std::size_t j = 0; j < code.size(); ++j) code[j] = (row + 3 * j) % 8;
    return code;
  }

  double pre(std::size_t row, std::size_t k) const {
    double sum = encoder_bias[k];
    for (std::size_t i = 0; i < kWidth; ++i) sum += encoder[k * kWidth + i] * (inputs[row * kWidth + i] - bias[i]);
    return sum;
  }

  double decoded(std::size_t row, std::size_t i, bool auxiliary, std::size_t most = kConcepts) const {
    double sum = 0;
    for (const std::size_t k : chosen(row, auxiliary) | std::views::take(most))
      sum += pre(row, k) * directions[k * kWidth + i];
    return sum;
  }

  double residual(std::size_t row, std::size_t i) const {
    return inputs[row * kWidth + i] - bias[i] - decoded(row, i, false);
  }

  double loss(const PlainLoss& detached) const {
    double sum = 0;
    for (std::size_t row = 0; row < kRows; ++row) {
      for (std::size_t i = 0; i < kWidth; ++i) {
        const double leading = inputs[row * kWidth + i] - bias[i] - decoded(row, i, false, kLeading);
        sum += std::pow(residual(row, i), 2) / 2 + kLeadingWeight * std::pow(leading, 2) / 2 +
               kAuxiliaryWeight * std::pow(decoded(row, i, true) - detached.residual(row, i), 2) / 2;
      }
    }
    return sum;
  }

  double derivative(Vector PlainLoss::* weights, std::size_t i) const {
    PlainLoss above = *this;
    PlainLoss below = *this;
    (above.*weights)[i] += 1e-5;
    (below.*weights)[i] -= 1e-5;
    return (above.loss(*this) - below.loss(*this)) / 2e-5;
  }
};

TEST(Backprop, GradientsMatchNumericalOnes) {
  const PlainLoss plain;
  constexpr std::size_t kWidth = PlainLoss::kWidth;
  const std::vector<float> directions(plain.directions.begin(), plain.directions.end());
  Backprop backprop(PlainLoss::kRows, kWidth, PlainLoss::kConcepts);
  for (std::size_t row = 0; row < PlainLoss::kRows; ++row) {
    for (std::size_t i = 0; i < kWidth; ++i)
      backprop.centred(row)[i] = static_cast<float>(plain.inputs[row * kWidth + i] - plain.bias[i]);
    for (const bool auxiliary : {false, true}) {
      auto& code = auxiliary ? backprop.auxiliary_code(row) : backprop.code(row);
      for (const std::size_t k : PlainLoss::chosen(row, auxiliary))
        code.push_back(static_cast<compute::ConceptNumber>(k), static_cast<float>(plain.pre(row, k)));
    }
    backprop.decode(row, {directions.data(), PlainLoss::kConcepts, kWidth});
  }
  backprop.group_by_concept();

  compute::Matrix gradient(3, kWidth);
  backprop.sum_errors(gradient[2]);
  for (std::size_t k = 0; k < PlainLoss::kConcepts; ++k) {
    const float of_bias = backprop.concept_gradients(k, gradient[0], gradient[1]);
    EXPECT_NEAR(of_bias, plain.derivative(&PlainLoss::encoder_bias, k), 1e-3);
    EXPECT_EQ(backprop.fired(k), k < 8);
    for (std::size_t i = 0; i < kWidth; ++i) {
      EXPECT_NEAR(gradient[0][i], plain.derivative(&PlainLoss::encoder, k * kWidth + i), 1e-3);
      EXPECT_NEAR(gradient[1][i], plain.derivative(&PlainLoss::directions, k * kWidth + i), 1e-3);
      gradient[2][i] -= of_bias * static_cast<float>(plain.encoder[k * kWidth + i]);
    }
  }
  for (std::size_t i = 0; i < kWidth; ++i) EXPECT_NEAR(gradient[2][i], plain.derivative(&PlainLoss::bias, i), 1e-3);
}

compute::Matrix matrix_of(const std::vector<Item>& items, float factor = 1) {
  compute::Matrix matrix(items.size(), items[0].vector.size());
  for (std::size_t i = 0; i < items.size(); ++i)
    compute::combine(factor, items[i].vector, 0, items[i].vector, matrix[i]);
  return matrix;
}

TEST(Training, FindsPlantedDirectionsAtAnyScaleAndThreadCount) {
  const auto items = testing::planted_items(4000, 32);
  const auto rows = compute::Random(0).permutation(items.size());
  const TrainingOptions options{.concepts = 96, .active = 4, .rows = 100'000};
  const auto planted = random_floats(std::size_t{60} * 32, 1);
  for (const float factor : {1e-6F, 1.0F, 1e6F}) {
    const compute::Matrix data = matrix_of(items, factor);
    const Autoencoder sae(train(data.view(), rows, Metric::kL2, options, compute::Job(1)));
    EXPECT_EQ(sae.dictionary().encoder, train(data.view(), rows, Metric::kL2, options, compute::Job(2)).encoder);
    const auto fit = sae.fit(data.view(), rows);
    EXPECT_LT(fit.error / fit.variance, 0.1);
    std::size_t found = 0;
    for (std::size_t p = 0; p < 60; ++p) {
      double best = 0;
      for (std::size_t k = 0; k < sae.size(); ++k) {
        best = std::max(best, oracle::score(Metric::kCosine, oracle::widen(std::span(planted).subspan(p * 32, 32)),
                                            oracle::widen(sae.directions()[k])));
      }
      found += best > 0.9 ? 1 : 0;
    }
    EXPECT_GE(found, 57);
  }
}

TEST(Training, BeatsPrincipalComponentsOnRealEmbeddingsAndLeavesFewDead) {
  const auto items = testing::real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  const compute::Matrix data = matrix_of(items);
  const auto rows = compute::Random(0).permutation(items.size());
  const Autoencoder sae(train(data.view(), std::span(rows).subspan(4000), Metric::kCosine,
                              {.concepts = 512, .active = 16}, compute::Job(0)));
  const auto fit = sae.fit(data.view(), std::span(rows).first(4000));

  // The best that as many dense components can do, even on the rows that they were fitted to.
  Eigen::MatrixXf x = Eigen::Map<const Eigen::MatrixXf>(data.view().data, 384, static_cast<Eigen::Index>(data.rows()));
  x.colwise() -= x.rowwise().mean().eval();
  const Eigen::VectorXf variances =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>(x * x.transpose(), Eigen::EigenvaluesOnly).eigenvalues();
  EXPECT_GT(1 - fit.error / fit.variance, 1.7 * variances.tail(16).sum() / variances.sum());

  std::set<compute::ConceptNumber> alive;
  for (const Item& item : items) std::ranges::copy(sae.encode(item.vector).numbers, std::inserter(alive, alive.end()));
  EXPECT_GT(alive.size(), 0.95 * 512);
}

}  // namespace
}  // namespace whyvec::concepts
