#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/dense.h"
#include "compute/floats.h"
#include "compute/job.h"
#include "compute/kmeans.h"
#include "compute/linear_algebra.h"
#include "compute/quantisation/binary_codes.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/quantisation/rotation.h"
#include "compute/quantisation/sketches.h"
#include "compute/quantisation/sq4.h"
#include "compute/select.h"
#include "compute/text.h"
#include "tests/compute/targets.h"
#include "tests/fixtures.h"
#include "tests/oracle.h"

namespace whyvec::compute {
namespace {

using oracle::widen;
using testing::random_floats;

double plain_dot(std::span<const float> a, std::span<const float> b) { return oracle::dot(widen(a), widen(b)); }

INSTANTIATE_TEST_SUITE_P(Targets, Kernels, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(Kernels, DenseOnesMatchFloat64AtAnyLength) {
  for (const std::size_t d : {1U, 3U, 16U, 17U, 100U, 131U, 384U}) {
    const auto matrix = random_floats(9 * d, 1);
    const MatrixView view{matrix.data(), 9, d};
    const auto x = random_floats(d, 2);
    const auto y = random_floats(d, 3);
    EXPECT_NEAR(dot(x, y), plain_dot(x, y), 1e-4);
    EXPECT_NEAR(std::sqrt(squared_distance(x, y)), -oracle::score(Metric::kL2, widen(x), widen(y)), 1e-4);

    const std::vector<ConceptNumber> rows = {8, 0, 3, 3, 5};
    const auto weights = random_floats(rows.size(), 4);
    Matrix products(3, rows.size());
    dot_rows(view, rows, x, products[0].data());
    dot_rows(view, rows, x, y, products[1].data(), products[2].data());
    std::vector<float> sum(d);
    combine(2, x, -1, y, sum);
    add_rows(view, rows, weights.data(), sum);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      EXPECT_NEAR(products[0][r], plain_dot(view[rows[r]], x), 1e-4);
      EXPECT_NEAR(products[1][r], plain_dot(view[rows[r]], x), 1e-4);
      EXPECT_NEAR(products[2][r], plain_dot(view[rows[r]], y), 1e-4);
    }
    std::vector<std::int8_t> bytes(matrix.size());
    quantise_bytes(matrix, bytes.data());
    dot_rows(bytes.data(), rows, x, y, products[0].data(), products[1].data());
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const std::vector<float> row(std::from_range, std::span(bytes).subspan(rows[r] * d, d));
      EXPECT_NEAR(products[0][r], plain_dot(row, x), 1e-2);
      EXPECT_NEAR(products[1][r], plain_dot(row, y), 1e-2);
    }
    for (std::size_t i = 0; i < d; ++i) {
      double expected = 2.0 * x[i] - y[i];
      for (std::size_t r = 0; r < rows.size(); ++r) expected += weights[r] * view[rows[r]][i];
      EXPECT_NEAR(sum[i], expected, 1e-4);
    }
  }
}

TEST_P(Kernels, AdamFollowsItsDefinition) {
  const auto gradient = random_floats(21, 1);
  std::vector<float> mean(21, 0.5F);
  std::vector<float> variance(21, 2);
  std::vector<float> weights(21, 1);
  adam_update({0.1F, 0.9F, 0.99F, 1e-8F}, gradient, mean.data(), variance.data(), weights.data());
  for (std::size_t i = 0; i < 21; ++i) {
    EXPECT_NEAR(weights[i], 1 - 0.1 * (0.45 + 0.1 * gradient[i]) / std::sqrt(1.98 + 0.01 * gradient[i] * gradient[i]),
                1e-6);
  }
}

TEST_P(Kernels, RotationKeepsProductsAndSpreadsASpike) {
  const Rotation rotation(300);
  auto x = random_floats(rotation.width(), 1);
  auto y = random_floats(rotation.width(), 2);
  const double before = plain_dot(x, y);
  rotation.apply(x);
  rotation.apply(y);
  EXPECT_NEAR(plain_dot(x, y), before, 1e-3);
  std::vector<float> spike(rotation.width());
  spike[7] = 1;
  rotation.apply(spike);
  EXPECT_LT(std::ranges::max(spike), 0.25);
}

TEST_P(Kernels, BinaryCodesEstimateProductsWithinTheirStatedNoise) {
  constexpr std::size_t kRows = 10 * kTileRows;
  for (const std::size_t width : {128U, 384U, 16'384U}) {
    const auto values = random_floats((kRows + 2) * width, 1);
    Matrix rows(MatrixView{values.data(), kRows + 2, width});
    for (std::size_t row = 0; row < rows.rows(); ++row) Rotation(width).apply(rows[row]);
    const auto origin = rows[kRows];
    const auto query = rows[kRows + 1];
    AlignedVector<std::uint8_t> tiles(binary_code_bytes(kRows, width));
    for (std::size_t row = 0; row < kRows; ++row)
      put_binary_code(rows[row], origin, static_cast<float>(row), row, tiles.data());

    for (const auto asked : {origin, query}) {
      const BinaryQuery signs(asked);
      Matrix found(2, kRows);
      signs.bound(tiles, 0, found[0].data());
      signs.bound(tiles, std::hypot(kBinaryNoise * std::sqrt(squared_distance(asked, origin)), signs.noise()),
                  found[1].data(), tiles);
      double squares = 0;
      for (std::size_t row = 0; row < kRows; ++row) {
        const double error = found[0][row] - plain_dot(asked, rows[row]) - static_cast<double>(row);
        squares += std::pow(error / (found[1][row] - found[0][row]), 2) / kRows;
      }
      EXPECT_NEAR(std::sqrt(squares), 1, 0.25) << width;
    }
  }
}

TEST_P(Kernels, ByteProductsStayWithinTheirStatedNoise) {
  constexpr std::size_t kOutputs = 70;
  constexpr std::size_t kWidth = 101;
  const auto weights = random_floats(kOutputs * kWidth, 1);
  const auto inputs = random_floats(13 * kWidth, 2);
  const MatrixView w{weights.data(), kOutputs, kWidth};
  const MatrixView x{inputs.data(), 13, kWidth};
  ByteMatrix matrix(kOutputs, kWidth);
  for (std::size_t j = 0; j < kOutputs; ++j) matrix.set(j, w[j], static_cast<float>(j));
  Matrix out(x.rows, matrix.stride());
  matrix.multiply(x, out.values().data());
  for (std::size_t i = 0; i < x.rows; ++i) {
    // Inputs are rounded to 63 steps each way and weights to 127, and rounding errs by a step over the root of 12.
    const auto largest = [](std::span<const float> values) {
      return std::abs(std::ranges::max(values, {}, [](float v) { return std::abs(v); }));
    };
    double longest = 0;
    for (std::size_t j = 0; j < kOutputs; ++j) longest = std::max(longest, std::sqrt(plain_dot(w[j], w[j])));
    const double from_rounding =
        std::hypot(largest(x[i]) / 63 * longest, largest(weights) / 127 * std::sqrt(plain_dot(x[i], x[i]))) /
        std::sqrt(12.0);
    EXPECT_LT(matrix.noise(x[i]), 2 * from_rounding);  // Keeping the sums within 16 bits may cost one bit, and no more.
    for (std::size_t j = 0; j < kOutputs; ++j)
      EXPECT_NEAR(out[i][j], plain_dot(x[i], w[j]) + static_cast<double>(j), 4 * matrix.noise(x[i]));
    EXPECT_EQ(out[i][kOutputs], kNoScore);
  }
}

TEST_P(Kernels, ByteProductsOfParallelVectorsDoNotOverflow) {
  for (const std::size_t width : {2U, 7U, 64U, 1000U}) {
    Matrix rows(7, width);
    for (std::size_t i = 0; i < rows.rows() * width; ++i)
      rows.values()[i] = (i / width % 2 == 0 ? 1.0F : -1.0F) * (i / width < 4 || i % 4 < 2 ? 1.0F : 0.0F);
    ByteMatrix matrix(rows.rows(), width);
    for (std::size_t j = 0; j < rows.rows(); ++j) matrix.set(j, rows[j], 0);
    Matrix out(rows.rows(), matrix.stride());
    matrix.multiply(rows.view(), out.values().data());
    for (std::size_t i = 0; i < rows.rows() * rows.rows(); ++i) {
      const double exact = plain_dot(rows[i / 7], rows[i % 7]);
      EXPECT_NEAR(out[i / 7][i % 7], exact, 0.05 * std::abs(exact)) << width;
    }
  }
}

TEST_P(Kernels, ExplanationCodesKeepTheirVectors) {
  for (const std::size_t size : {0U, 1U, 3U, 9U, 37U, 100U}) {
    std::vector<float> values = random_floats(size, size);
    if (size > 0) scale(values, 1 / std::sqrt(dot(values, values)));
    std::vector<float> dense(3 * size + 1);
    std::vector<ConceptNumber> all;
    std::array<std::vector<ConceptNumber>, 2> sides;
    for (std::size_t i = 0; i < size; ++i) {
      dense[all.emplace_back(3 * i)] = values[i];
      for (const std::size_t side : {0U, 1U}) {
        if (i % 3 != side) sides[side].push_back(all[i]);
      }
    }
    const std::string bytes = ExplanationCode::encode({all, values}, sides[0], sides[1]);
    const ExplanationCode code{bytes.data(), sides[0], sides[1]};
    ASSERT_EQ(code.size(), bytes.size());
    const auto [strongest, reach] = code.head();
    double sum = 0;
    for (const auto [k, weight] : strongest) sum += double{dense[k]} * weight;
    std::size_t at = sizeof(ExplanationCode::Head);
    for (const auto& side : sides) {
      for (const ConceptNumber k : side) sum += double{dense[k]} * static_cast<std::int8_t>(bytes[at++]) * reach / 127;
    }
    EXPECT_NEAR(code.dot(dense), sum / Component::kUnit, 1e-5);
    EXPECT_NEAR(code.dot(dense), size > 0 ? 1 : 0, 2e-3);  // With the error of quantisation.
    for (const auto [k, weight] : code.components()) dense[k] -= static_cast<float>(weight) / Component::kUnit;
    EXPECT_THAT(dense, ::testing::Each(::testing::FloatNear(0, 2e-3F)));
  }
}

TEST_P(Kernels, VectorsAreNarrowedOnlyIfNothingIsLost) {
  std::string scratch;
  for (const std::size_t size : {1U, 2U, 6U, 16U, 37U, 50U}) {
    std::vector<float> vector(size);
    for (std::size_t i = 0; i < size; ++i)
      vector[i] = std::ldexp(i % 2 == 0 ? 2047.0F : -1.0F, 5 - static_cast<int>(i % 30));
    for (const float last : {-0.0F, 0x1p-24F, 0x1p-25F, 0.1F, 65536.0F}) {
      vector.back() = last;
      const std::string_view bytes = narrow(vector, scratch);
      EXPECT_EQ(bytes.size(), size * (size % 2 == 0 && (last == 0 || last == 0x1p-24F) ? 2 : 4));
      EXPECT_TRUE(std::ranges::equal(Floats(bytes, size), vector));
    }
  }
}

TEST_P(Kernels, SketchesMatchTheirFormulas) {
  auto unit = random_floats(50, 1);
  scale(unit, 1 / std::sqrt(dot(unit, unit)));
  std::vector<Sketch> sketches(37);
  for (std::size_t s = 0; s < sketches.size(); ++s) {
    for (std::size_t i = 0; i < Sketch::kSize; ++i) {
      sketches[s].numbers[i] = static_cast<ConceptNumber>((s + 11 * i) % 50);
      sketches[s].weights[i] = static_cast<std::int8_t>(static_cast<int>((s * 29 + i * 47) % 121) - 60);
    }
  }
  std::vector<float> estimates(sketches.size());
  estimate_cosines(unit, sketches, estimates.data());
  for (std::size_t s = 0; s < sketches.size(); ++s) {
    double product = 0.5 / Sketch::kUnit;
    std::array<double, 2> left = {1, 1};
    for (std::size_t i = 0; i < Sketch::kSize; ++i) {
      const double q = unit[sketches[s].numbers[i]];
      const double w = sketches[s].weights[i] / double{Sketch::kUnit};
      product += q * w;
      left = {left[0] - q * q, left[1] - w * w};
    }
    const double tails = std::sqrt(left[0] * left[1]);
    EXPECT_NEAR(estimates[s], std::max(product + kTailShare * tails, product / (1 - kTailShareOverCosine * tails)),
                1e-5);
  }
}

TEST_P(Kernels, RoughSelectionHoldsTheLargestInOrder) {
  for (const std::size_t size : {5U, 100U, 4099U}) {
    auto scores = random_floats(size, 1);
    scores[2] = kNoScore;
    for (const std::size_t count : {1U, 32U, 700U}) {
      std::vector<std::uint32_t> exact;
      std::vector<std::uint32_t> rough;
      select_about(scores, count, rough);
      EXPECT_GE(rough.size(), std::min(count, size - 1));
      EXPECT_LE(rough.size(), 2 * count + 8);
      sort_roughly(scores, rough);
      select_largest(scores, rough.size(), kNoScore, 0, exact);
      EXPECT_THAT(rough, ::testing::UnorderedElementsAreArray(exact));
      for (std::size_t i = 0; i < exact.size(); ++i) EXPECT_NEAR(scores[rough[i]], scores[exact[i]], 1e-3);
    }
  }
  const auto scores = random_floats(128, 2);
  std::array<std::uint64_t, 2> bits = {~std::uint64_t{1}, ~std::uint64_t{0}};
  keep_at_least(scores, scores[70], bits.data());
  for (std::size_t i = 0; i < 128; ++i) EXPECT_EQ(bits[i / 64] >> (i % 64) & 1U, i > 0 && scores[i] >= scores[70]);
}

TEST_P(Kernels, Sq4ScoresMatchTheRestoredRows) {
  constexpr std::size_t kWidth = 256;
  const auto values = random_floats(40 * kWidth, 1);
  const MatrixView rows{values.data(), 40, kWidth};
  AlignedVector<std::uint8_t> sq4(rows.rows * kWidth / 2);
  std::vector<RowFactors> factors;
  factors.reserve(rows.rows);
  for (std::size_t r = 0; r < rows.rows; ++r) factors.push_back({encode_sq4(rows[r], &sq4[r * kWidth / 2]), 3});
  const auto query = random_floats(kWidth, 2);
  std::vector<std::uint32_t> picked(23);
  for (std::uint32_t i = 0; i < picked.size(); ++i) picked[i] = i * 7 % 40;
  std::vector<float> scores(picked.size());
  Sq4Query(query).score({sq4.data(), factors.data()}, picked, scores.data());
  std::vector<float> restored(kWidth);
  for (std::size_t i = 0; i < picked.size(); ++i) {
    const float step = factors[picked[i]].step;
    decode_sq4(&sq4[picked[i] * kWidth / 2], step, restored);
    EXPECT_NEAR(scores[i], plain_dot(restored, query) + 3, 0.5);
    EXPECT_NEAR(std::sqrt(squared_distance(restored, rows[picked[i]]) / kWidth) / step, kSq4Noise, 0.12);
  }
}

TEST_P(Kernels, SelectionMatchesSorting) {
  for (const std::size_t size : {5U, 64U, 1000U, 4099U}) {
    auto scores = random_floats(size, 1);
    scores[1] = scores[3] = 9;
    std::vector<std::uint32_t> order(size);
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t i) { return scores[i]; });
    for (const std::size_t count : {1U, 32U, 700U}) {
      for (const float slack : {0.0F, 0.1F}) {
        std::vector<std::uint32_t> expected;
        for (const std::uint32_t i : order) {
          if (scores[i] > 0 && (expected.size() < count || scores[i] > scores[expected[count - 1]] - slack))
            expected.push_back(i);
        }
        std::vector<std::uint32_t> found;
        select_largest(scores, count, 0, slack, found);
        EXPECT_EQ(found, expected) << size << ' ' << count;
      }
    }
  }
}

TEST_P(Kernels, MarkedBitsAreListed) {
  std::vector<std::uint32_t> values(500);
  for (std::uint32_t i = 0; i < values.size(); ++i) values[i] = i * 37 % 101;
  for (const std::uint32_t end : {11U, 13U, 90U}) {
    std::array<std::uint64_t, 8> bits{};
    mark_in_range(values, 10, end, bits.data());
    std::vector<std::uint32_t> listed(512);
    listed.resize(list_bits(bits, 1000, listed.data()));
    std::vector<std::uint32_t> expected;
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      if (values[i] >= 10 && values[i] < end) expected.push_back(1000 + i);
    }
    EXPECT_EQ(listed, expected);
  }
}

TEST(Kmeans, FindsTwoBlobs) {
  auto values = random_floats(3200, 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += i / 8 % 2 == 0 ? 10.0F : -10.0F;
  const Matrix centroids = kmeans({values.data(), 400, 8}, 2, Job(2));
  EXPECT_NEAR(std::abs(centroids[0][0]), 10, 0.3);
  EXPECT_NEAR(centroids[0][0], -centroids[1][0], 0.5);
}

TEST(Regression, RecoversRates) {
  const auto features = random_floats(2000, 1);
  std::vector<float> rates;
  for (std::size_t i = 0; i < features.size(); i += 2) rates.push_back(std::exp(0.5F * features[i] - features[i + 1]));
  EXPECT_THAT(fit_rates({features.data(), 1000, 2}, rates),
              ::testing::Pointwise(::testing::FloatNear(1e-3F), {0.5F, -1.0F}));
}

TEST(Job, RethrowsAndCancels) {
  const auto fail = [](std::size_t first, std::size_t /*end*/) {
    if (first == 50) throw Error(ErrorCode::kIo, "fifty");
  };
  EXPECT_FAILS(Job(2).parallel_for(100, 1, fail), kIo, "fifty");
  EXPECT_FAILS(Job(1, [](auto...) { return false; }).parallel_for(100, 1, fail, "testing"), kCancelled, "testing");
}

TEST(Text, KnowsUtf8) {
  EXPECT_TRUE(is_utf8("aé日本🙂"));
  for (const char* bad : {"\xC3", "\x80", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "caf\xE9 "})
    EXPECT_FALSE(is_utf8(bad));
}

}  // namespace
}  // namespace whyvec::compute
