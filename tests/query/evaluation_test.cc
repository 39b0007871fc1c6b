#include <cmath>
#include <random>
#include <ranges>

#include "concepts/recoverability.h"
#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

TEST(Recoverability, IsTheShareOfVarianceThatIsLinear) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  const std::vector<float> weights = random_floats(50, 2);
  for (const float noise : {0.0F, 2.0F, 1000.0F}) {
    std::vector<compute::SparseVector> explanations(4000);
    std::vector<float> scores;
    double signal = 0;
    for (compute::SparseVector& e : explanations) {
      float score = 0;
      for (auto k = static_cast<compute::ConceptNumber>(random() % 10); k < 50; k += 10) {
        e.push_back(k, normal(random));
        score += weights[k] * e.values.back();
      }
      signal += score * score / 4000;
      scores.push_back(7 + score + noise * normal(random));
    }
    EXPECT_NEAR(concepts::recoverability(explanations, scores, 500), signal / (signal + noise * noise), 0.05) << noise;
  }
}

// With so few items, an evaluation takes every pair.
TEST(Evaluation, FollowsTheDefinitions) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(20, metric);
    Evaluation::Pairs expected;
    double size = 0;
    for (std::size_t i = 0; i < 20; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const Explanation why = planted.store.explain(planted.items[i].id, planted.items[j].id, kAll);
        const std::uint32_t top = std::ranges::max(why.reasons, {}, &Reason::importance).number;
        const auto left = [&](const Item& item) {
          return oracle::without(planted.dictionary, oracle::widen(item.vector), top, planted.activation(item, top));
        };
        expected.top_drop += (why.score - oracle::score(metric, left(planted.items[i]), left(planted.items[j]))) / 190;
        expected.remainder_share += std::abs(why.remainder);
        size += std::abs(why.score);
      }
    }
    const Evaluation::Pairs found = planted.store.evaluate({.reasons = 1}).random;
    EXPECT_EQ(found.pairs, 190);
    EXPECT_NEAR(found.top_drop, expected.top_drop, 1e-3);
    EXPECT_NEAR(found.remainder_share, expected.remainder_share / size, 1e-4);
    EXPECT_FAILS(planted.store.evaluate({.pairs = 3}), kInvalidArgument, "25 to");
  }
}

TEST(Evaluation, CountsTheTopReasonsThatHaveAFittingName) {
  constexpr float kThreshold = 0.2F;
  PlantedStore planted(20);
  std::vector<ConceptName> names;
  for (std::uint32_t k = 0; k < planted.dictionary.concepts(); k += 2)
    names.push_back({k, std::format("name-{}", k), kThreshold});
  planted.store.name(names);
  ASSERT_EQ(planted.store.info().named, names.size());
  double contribution = 0;
  double explainable = 0;
  double reasons = 0;
  double named = 0;
  double fitting = 0;
  for (std::size_t i = 0; i < 20; ++i) {
    for (const Item& other : std::span(planted.items).first(i)) {
      const Explanation why = planted.store.explain(planted.items[i].id, other.id, kAll);
      explainable += std::abs(why.score - why.baseline);
      const Reason top = std::ranges::max(why.reasons, {}, &Reason::importance);
      if (top.importance <= 0) continue;
      const auto weaker =
          std::min(planted.activation(planted.items[i], top.number), planted.activation(other, top.number));
      contribution += top.contribution;
      reasons += 1;
      named += top.number % 2 == 0 ? 1 : 0;
      fitting += !top.name.empty() && weaker > kThreshold ? 1 : 0;
    }
  }
  ASSERT_GT(fitting, 0);
  ASSERT_GT(named, fitting);
  const Evaluation::Pairs found = planted.store.evaluate({.reasons = 1}).random;
  EXPECT_NEAR(found.top_share, contribution / explainable, 1e-3);
  EXPECT_NEAR(found.named_share, named / reasons, 1e-6);
  EXPECT_NEAR(found.fitting_share, fitting / reasons, 1e-6);
}

TEST(Evaluation, TopReasonsMatterMoreThanRandomOnes) {
  const PlantedStore planted(3000);
  const Evaluation found = planted.store.evaluate({.reasons = 1});
  EXPECT_EQ(found.stored.pairs, 3000);
  EXPECT_GT(found.stored.top_drop, 3 * found.stored.random_drop);

  // A weight for each concept must predict scores better than one weight for all.
  constexpr std::size_t kPairs = 10'000;
  std::vector<compute::SparseVector> each(kPairs);
  std::vector<compute::SparseVector> sums(kPairs);
  std::vector<float> scores;
  for (std::size_t i = 0; i < kPairs; ++i) {
    const Explanation why = planted.store.explain(planted.items[i % 1400].id, planted.items[1400 + i % 1399].id, kAll);
    for (const Reason& reason : why.reasons)
      each[i].push_back(static_cast<compute::ConceptNumber>(reason.number), static_cast<float>(reason.importance));
    sums[i].push_back(0, std::ranges::fold_left(each[i].values, 0.0F, std::plus{}));
    scores.push_back(static_cast<float>(why.score));
  }
  const double by_concept = concepts::recoverability(each, scores, planted.dictionary.concepts());
  EXPECT_GT(by_concept, concepts::recoverability(sums, scores, 1));
  EXPECT_NEAR(found.random.recoverability, by_concept, 0.1);
}

// Text queries on photos lie far from every item, and vary in other ways than the items do.
TEST(RealForeignQueries, ReachTheRecallTargetWithOrWithoutASample) {
  std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  std::ranges::shuffle(items, std::mt19937(1));
  const std::vector<float> gap = random_floats(384, 1);
  std::vector<std::vector<float>> queries;
  for (std::size_t i = 0; i < 700; ++i) {
    std::vector<float>& query = queries.emplace_back(random_floats(384, static_cast<unsigned>(i + 2)));
    for (std::size_t j = 0; j < 384; ++j) query[j] = 0.25F * items[i].vector[j] + (query[j] + gap[j]) / 20;
  }
  const auto recall_in = [&](const fs::path& path, const std::string& where) {
    const Store store = Store::open(path);
    double sum = 0;
    for (const std::vector<float>& query : std::span(queries).last(300)) {
      const float tenth = store.search(query, {.where = where, .exact = true})[9].score;
      sum += static_cast<double>(std::ranges::count_if(store.search(query, {.where = where}),
                                                       [&](const Hit& hit) { return hit.score >= tenth; }));
    }
    return sum / 3000;
  };
  const TempFolder folder;
  const auto stored = std::span(items).subspan(700, 20'000);
  BuildOptions options{.pairs = 0, .training = {.rows = 50'000}};
  Store::build(folder / "plain", stored, options);
  options.queries.assign(queries.begin(), queries.begin() + 400);
  Store::build(folder / "s", stored, options);
  for (const char* name : {"s", "plain"}) Store::open(folder / name, {.write = true}).compact();  // It calibrates anew.
  for (const char* name : {"s", "plain"}) {
    for (const std::string where : {"", "kind != 'food'", "kind = 'person'"})
      EXPECT_GE(recall_in(folder / name, where), 0.95) << name << where;
  }
  EXPECT_EQ(Store::open(folder / "s").query_sample(), options.queries);

  options.queries.resize(3);
  EXPECT_FAILS(Store::build(folder / "t", stored, options), kInvalidArgument, "50 queries");
}

}  // namespace
}  // namespace whyvec::testing
