#include <cmath>

#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

constexpr std::uint32_t kScore = 1'000'000;

// The mean over all pairs of the items with n in [0, end) and in [other_first, other_end). The score is among them.
oracle::Sparse all_pairs(const PlantedStore& planted, std::int64_t end, std::int64_t other_first,
                         std::int64_t other_end) {
  oracle::Sparse sums;
  double pairs = 0;
  for (const Item& a : planted.items) {
    for (const Item& b : planted.items) {
      if (&a == &b || field<std::int64_t>(a, "n") >= end || field<std::int64_t>(b, "n") < other_first ||
          field<std::int64_t>(b, "n") >= other_end)
        continue;
      for (const auto& [k, importance] : planted.importances(a, b)) sums[k] += importance;
      sums[kScore] += oracle::score(planted.metric, oracle::widen(a.vector), oracle::widen(b.vector));
      ++pairs;
    }
  }
  for (auto& [k, sum] : sums) sum /= pairs;
  return sums;
}

void expect_means(const GroupExplanation& found, oracle::Sparse expected, double tolerance) {
  EXPECT_NEAR(found.score, expected[kScore], tolerance);
  EXPECT_EQ(found.reasons.size(), expected.size() - 1);
  double total = found.remainder;
  for (const Reason& reason : found.reasons) {
    EXPECT_NEAR(reason.importance, expected[reason.number], tolerance);
    total += reason.contribution;
  }
  EXPECT_NEAR(total, found.score, 1e-9);
}

TEST(Groups, MatchTheMeanOverAllPairs) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(400, metric);
    const double tolerance = metric == Metric::kCosine ? 1e-6 : 1e-4;
    oracle::Sparse within = all_pairs(planted, 60, 0, 60);
    const oracle::Sparse across = all_pairs(planted, 60, 50, 130);
    expect_means(planted.store.explain_group("n < 60", {.reasons = kAll}), within, tolerance);
    expect_means(planted.store.explain_group("n < 60", {.with = "n >= 50 AND n < 130", .reasons = kAll}), across,
                 tolerance);
    expect_means(planted.store.explain_group("n < 60", {.with = "n = 5", .reasons = kAll}),
                 all_pairs(planted, 60, 5, 6), tolerance);
    for (const auto& [k, mean] : across) within[k] -= mean;
    expect_means(planted.store.explain_group("n < 60", {.against = "n >= 50 AND n < 130", .reasons = kAll}), within,
                 tolerance);

    const GroupExplanation two = planted.store.explain_group("n < 2", {.reasons = kAll});
    const Explanation pair = planted.store.explain("item-0", "item-1", kAll);
    EXPECT_NEAR(two.baseline, pair.baseline, tolerance);
    EXPECT_NEAR(two.remainder, pair.remainder, tolerance);

    const GroupExplanation everyone = planted.store.explain_group("", {.reasons = kAll});
    EXPECT_EQ(everyone.sampled, metric == Metric::kL2);
    expect_means(everyone, all_pairs(planted, 400, 0, 400), tolerance + 4 * everyone.standard_error);
    const GroupExplanation rough = planted.store.explain_group("", {.reasons = kAll, .sample = 300});
    EXPECT_TRUE(rough.sampled);
    EXPECT_GT(rough.standard_error, everyone.standard_error);
    EXPECT_NEAR(rough.score, everyone.score, 4 * rough.standard_error);
    EXPECT_FAILS(planted.store.explain_group("n = 3"), kNotFound, "only one item passes `n = 3`");
    EXPECT_FAILS(planted.store.explain_group("n = 3", {.with = "n < 0"}), kNotFound, "no item passes `n < 0`");
  }
}

TEST(Groups, ALayoutFindsThePlaneThatTheItemsLieIn) {
  std::vector<Item> items;
  const std::vector<float> noise = random_floats(400, 1);
  for (std::size_t i = 0; i < 200; ++i) {
    const float wide = 3 * noise[2 * i];
    const float narrow = noise[2 * i + 1];
    items.push_back({std::to_string(i), {5 + wide + narrow, wide - narrow, 1}, {{"side", wide > 0}}});
  }
  const TempFolder folder;
  Store store = Store::create(folder / "s", 3, {.metric = Metric::kL2});
  store.add(items);
  const std::vector<Point> points = store.layout("side = true", "id IS NOT NULL", 100);
  ASSERT_EQ(points.size(), 100);
  const auto stretch = [&](const Point& a, const Point& b) {
    const auto& [x, y] = std::tie(items[std::stoul(a.id)].vector, items[std::stoul(b.id)].vector);
    return std::hypot(a.x - b.x, a.y - b.y) / std::hypot(x[0] - y[0], x[1] - y[1]);
  };
  for (const Point& point : std::span(points).subspan(1)) {
    EXPECT_NEAR(stretch(points[0], point) / stretch(points[0], points[1]), 1, 1e-3);
    EXPECT_EQ(point.other, items[std::stoul(point.id)].meta.at("side") == Value(false));
  }
  EXPECT_THAT(store.layout("id = 'none'"), ::testing::IsEmpty());
  EXPECT_EQ(store.layout("id = '3'").at(0).x, 0);
}

}  // namespace
}  // namespace whyvec::testing
