#include <algorithm>
#include <cmath>
#include <numbers>

#include "compute/neural/linear.h"
#include "compute/neural/operators.h"
#include "tests/compute/targets.h"
#include "tests/fixtures.h"
#include "tests/oracle.h"

namespace whyvec::compute {
namespace {

class NeuralKernels : public Kernels {};

INSTANTIATE_TEST_SUITE_P(Targets, NeuralKernels, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

Matrix applied(const Linear& linear, MatrixView inputs, int threads) {
  Matrix out(inputs.rows, linear.outputs());
  linear.apply(
      inputs, [&](std::size_t row, std::span<float> outputs) { std::ranges::copy(outputs, out[row].begin()); },
      Job(threads));
  return out;
}

// The error's root mean square, over that of the exact products.
double relative_error(MatrixView weights, std::span<const float> bias, MatrixView inputs, const Matrix& found) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < inputs.rows; ++i) {
    for (std::size_t j = 0; j < weights.rows; ++j) {
      const double exact = oracle::dot(oracle::widen(inputs[i]), oracle::widen(weights[j]));
      errors += std::pow(found[i][j] - bias[j] - exact, 2);
      squares += exact * exact;
    }
  }
  return std::sqrt(errors / squares);
}

TEST_P(NeuralKernels, ALinearLayerIsAccurateAtAnySizeDespiteOutliers) {
  constexpr std::size_t kOutputs = 70;
  constexpr std::size_t kRows = 13;
  for (const std::size_t d : {5UZ, 128UZ, 300UZ}) {
    auto weights = testing::random_floats(kOutputs * d, 1);
    auto inputs = testing::random_floats(2 * kRows * d, 2);
    const auto bias = testing::random_floats(kOutputs, 3);
    for (std::size_t i = 0; i < inputs.size(); i += d) inputs[i] = 30 * inputs[i] + 100;
    for (std::size_t i = 0; i < weights.size(); i += d) weights[i] /= 30;
    const MatrixView matrix{weights.data(), kOutputs, d};
    const MatrixView rows{inputs.data(), 2 * kRows, d};
    for (const auto& [bits, bound] : {std::pair(Linear::Bits::k8, 0.025), std::pair(Linear::Bits::k16, 2e-4)}) {
      const Linear linear(matrix, bias, rows.slice(kRows, 2 * kRows), bits, Job());
      const Matrix found = applied(linear, rows.slice(0, kRows), 1);
      EXPECT_LT(relative_error(matrix, bias, rows.slice(0, kRows), found), bound) << d;
      EXPECT_TRUE(std::ranges::equal(applied(linear, rows.slice(3, kRows), 2)[8], found[11]));
    }
  }
}

// An input that equals a row of weights gives the largest sums that there can be.
TEST_P(NeuralKernels, NoSumOfALinearLayerOverflows) {
  constexpr std::size_t kSize = 128;
  Matrix weights(2 * kSize, kSize);
  const auto signs = testing::random_floats(kSize * kSize, 4);
  for (std::size_t i = 0; i < kSize; ++i) {
    weights[i][i] = 1;  // Each becomes a row of equal magnitudes.
    for (std::size_t j = 0; j < kSize; ++j) weights[kSize + i][j] = std::copysign(0.1F, signs[i * kSize + j]);
  }
  const std::vector<float> bias(weights.rows());
  for (const Linear::Bits bits : {Linear::Bits::k8, Linear::Bits::k16}) {
    const Matrix found = applied(Linear(weights.view(), bias, Matrix(1, kSize).view(), bits, Job()), weights.view(), 1);
    for (std::size_t i = 0; i < weights.rows(); ++i) EXPECT_NEAR(found[i][i], i < kSize ? 1 : 1.28, 0.05);
  }
}

TEST_P(NeuralKernels, GeluAndLayerNormMatchTheirFormulas) {
  std::vector<float> x = {-1e6F, 1e6F};
  for (int i = -200; i <= 200; ++i) x.push_back(static_cast<float>(i) / 20);
  std::vector<float> by_erf(x.size());
  std::vector<float> by_tanh(x.size());
  gelu(Gelu::kErf, x, by_erf);
  gelu(Gelu::kTanh, x, by_tanh);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double v = x[i];
    EXPECT_NEAR(by_erf[i], v / 2 * (1 + std::erf(v / std::numbers::sqrt2)), 1e-4);
    EXPECT_NEAR(by_tanh[i], v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v))),
                1e-4);
  }
  std::vector<float> values = {11, 12, 13, 14, 15};
  LayerNorm{{1, 1, 1, 2, 2}, {0, 0, 0, 0, 1}, 2}(values, values);
  EXPECT_THAT(values, ::testing::Pointwise(::testing::FloatNear(1e-6F), {-1.0F, -0.5F, 0.0F, 1.0F, 3.0F}));
}

TEST_P(NeuralKernels, AttentionMatchesFloat64AtAnySize) {
  for (const auto& [n, d] : {std::pair(1UZ, 8UZ), std::pair(7UZ, 72UZ), std::pair(37UZ, 19UZ)}) {
    const auto all = testing::random_floats(n * 3 * d, 5);
    const auto bias = testing::random_floats(2 * n, 6);
    const MatrixView parts{all.data(), 3 * n, d};  // Each token's query, key and value.
    Matrix out(n, d);
    attend({n, d, parts[0].data(), parts[1].data(), parts[2].data(), 3 * d, out[0].data(), d, &bias[n]});
    for (std::size_t i = 0; i < n; ++i) {
      std::vector<double> mixed(d);
      double sum = 0;
      for (std::size_t j = 0; j < n; ++j) {
        const double weight = std::exp(
            oracle::dot(oracle::widen(parts[3 * i]), oracle::widen(parts[3 * j + 1])) / std::sqrt(d) + bias[n + j - i]);
        sum += weight;
        for (std::size_t k = 0; k < d; ++k) mixed[k] += weight * parts[3 * j + 2][k];
      }
      for (std::size_t k = 0; k < d; ++k) EXPECT_NEAR(out[i][k], mixed[k] / sum, 1e-4);
    }
  }
}

}  // namespace
}  // namespace whyvec::compute
