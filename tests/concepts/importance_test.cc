#include "concepts/importance.h"

#include <cmath>

#include "tests/fixtures.h"
#include "tests/oracle.h"

namespace whyvec::concepts {
namespace {

using testing::kMetrics;
using testing::random_floats;

Dictionary random_dictionary(std::size_t m, std::size_t d, std::size_t active, float input_length) {
  Dictionary dictionary{.dimensions = d,
                        .active = active,
                        .input_length = input_length,
                        .encoder = random_floats(m * d, 1),
                        .encoder_bias = random_floats(m, 2),
                        .directions = random_floats(m * d, 3),
                        .bias = random_floats(d, 4)};
  for (float& weight : dictionary.encoder) weight /= static_cast<float>(d);
  return dictionary;
}

TEST(Importance, MatchesTheWorkedExample) {
  const Autoencoder sae({.dimensions = 3,
                         .encoder = std::vector<float>(9),
                         .encoder_bias = {0, 0, 0},
                         .directions = {1, 0, 0, 0.6F, 0.8F, 0, 0, 0, 1},
                         .bias = {0, 0, 0}});
  const std::vector<float> a = {2.7F, 0.9F, 0.1F};
  const std::vector<float> b = {1.1F, 1.5F, 1.2F};
  const compute::SparseVector u{{0, 1}, {2, 1}};
  const compute::SparseVector w{{1, 2}, {2, 1}};
  // The score, three importances and three contributions.
  const std::map<Metric, std::array<double, 7>> expected = {
      {Metric::kDot, {4.44, 2.2, 6.54, 0.1, 1.1, 3.27, 0.05}},
      {Metric::kCosine, {0.704327, -0.179799, 0.924644, -0.110274, 0.174495, 0.518728, 0.007932}},
      {Metric::kL2, {-2.032240, -0.716945, 1.147751, -0.320516, -1.574617, 0.236193, -0.541275}}};
  for (const auto& [metric, figures] : expected) {
    const Breakdown result = break_down(sae, metric, {a, u.view()}, {b, w.view()});
    EXPECT_NEAR(result.score, figures[0], 2e-6);
    ASSERT_EQ(result.parts.size(), 3);
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_NEAR(result.parts[k].importance, figures[1 + k], 2e-6);
      EXPECT_NEAR(result.parts[k].contribution, figures[4 + k], 2e-6);
    }
  }
}

void expect_removal(const Explainer& explainer, Metric metric, const std::vector<float>& a,
                    const std::vector<float>& b) {
  const oracle::Sparse expected = oracle::importances(explainer.dictionary(), metric, a, b);
  const Explanation closed = explainer.explain(a, b, kAll);
  const Explanation general = explainer.explain(
      a, b, [&](auto x, auto y) { return oracle::score(metric, {x.begin(), x.end()}, {y.begin(), y.end()}); }, kAll);
  ASSERT_EQ(closed.reasons.size(), expected.size());
  ASSERT_EQ(general.reasons.size(), expected.size());
  const double tolerance = 2e-6 * std::max(1.0, std::abs(closed.reasons[0].importance));
  double total = closed.remainder;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(closed.reasons[i].importance, expected.at(closed.reasons[i].number), tolerance);
    EXPECT_NEAR(general.reasons[i].importance, expected.at(general.reasons[i].number), tolerance);
    EXPECT_LE(std::abs(closed.reasons[i].importance), std::abs(closed.reasons[i == 0 ? 0 : i - 1].importance));
    total += closed.reasons[i].contribution;
  }
  EXPECT_NEAR(total, oracle::score(metric, oracle::widen(a), oracle::widen(b)), tolerance);
  EXPECT_EQ(explainer.explain(a, b, 2).remainder, explainer.explain(a, b).remainder);
}

TEST(Importance, MatchesRemovalInFloat64) {
  for (const Metric metric : kMetrics) {
    for (const float input_length : {0.0F, 1.0F, 7.0F}) {
      const Explainer explainer(random_dictionary(200, 50, 12, input_length), metric);
      for (unsigned seed = 10; seed < 30; ++seed) {
        const auto a = random_floats(50, seed);
        auto near = a;
        near[0] += 1e-3F;
        for (const auto& b : {random_floats(50, seed + 100), near, a}) expect_removal(explainer, metric, a, b);
      }
    }
  }
}

TEST(Importance, SurvivesARemovalThatLeavesNothing) {
  const Dictionary axes{
      .dimensions = 2, .encoder = {1, 0, 0, 1}, .encoder_bias = {0, 0}, .directions = {1, 0, 0, 1}, .bias = {0, 0}};
  for (const Metric metric : kMetrics) {
    for (const float rest : {0.0F, 1e-4F}) {
      expect_removal(Explainer(axes, metric), metric, {3, rest}, {1, 2});
      expect_removal(Explainer(axes, metric), metric, {3, 2 + rest}, {0, 2});
    }
  }
}

TEST(Importance, TheBaselineIsTheRemainderOfAnExactReconstruction) {
  const Dictionary axes{
      .dimensions = 2, .encoder = {1, 0, 0, 1}, .encoder_bias = {0, 0}, .directions = {1, 0, 0, 1}, .bias = {1, 0.5F}};
  for (const Metric metric : kMetrics) {
    const Explanation result = Explainer(axes, metric).explain(std::vector{3.0F, 1.0F}, std::vector{2.0F, 4.0F}, kAll);
    EXPECT_NEAR(result.remainder, result.baseline, 1e-6);
    EXPECT_EQ(result.baseline == 0, metric == Metric::kL2);
  }
}

TEST(Autoencoder, EncodesAsFloat64Does) {
  Dictionary jump = random_dictionary(300, 70, 0, 0);
  jump.threshold.assign(300, 1.2F);
  for (const Dictionary& dictionary : {random_dictionary(1000, 70, 20, 1), random_dictionary(100, 70, 0, 0), jump}) {
    const auto values = random_floats(7000, 5);
    const compute::MatrixView rows{values.data(), 100, 70};
    std::vector<compute::SparseVector> codes(rows.rows);
    Autoencoder(dictionary).encode(rows, codes);
    for (std::size_t i = 0; i < rows.rows; ++i) {
      const oracle::Sparse expected = oracle::encode(dictionary, rows[i]);
      ASSERT_EQ(codes[i].size(), expected.size());
      for (std::size_t j = 0; j < expected.size(); ++j)
        EXPECT_NEAR(codes[i].values[j], expected.at(codes[i].numbers[j]), 1e-5);
    }
  }
}

TEST(Explainer, RefusesBadInput) {
  Dictionary dictionary = random_dictionary(8, 4, 2, 0);
  const Explainer explainer(dictionary, Metric::kCosine);
  EXPECT_FAILS(explainer.explain(random_floats(4, 1), random_floats(5, 1)), kInvalidInput,
               "b: the vector has 5 dimensions");
  dictionary.directions[3] = NAN;
  EXPECT_FAILS(Explainer(dictionary, Metric::kDot), kInvalidInput, "directions");
  dictionary.encoder.pop_back();
  EXPECT_FAILS(Explainer(dictionary, Metric::kDot), kInvalidInput, "31 values, not 32");
}

}  // namespace
}  // namespace whyvec::concepts
