// The default recall target, on data and queries that calibration has not seen.

#include <cmath>
#include <format>
#include <map>
#include <random>
#include <ranges>

#include "tests/fixtures.h"

namespace whyvec::testing {
namespace {

using Vectors = std::vector<std::vector<float>>;

class RecallTarget : public ::testing::Test {
 protected:
  static constexpr std::size_t kDimensions = 64;
  static constexpr std::size_t kQueries = 400;

  // Of about this length.
  std::vector<float> noise(float length) {
    std::vector<float> vector(kDimensions);
    for (float& value : vector) value = normal_(random_) * length / std::sqrt(float{kDimensions});
    return vector;
  }

  Vectors directions(std::size_t count, float length) {
    Vectors all(count);
    for (std::vector<float>& one : all) one = noise(length);
    return all;
  }

  // Each is one of `centres`, four of `details`, and a little noise.
  Vectors mixtures(std::size_t count, const Vectors& centres, const Vectors& details) {
    Vectors all = directions(count, 0.1F);
    for (std::vector<float>& one : all) {
      for (const Vectors* parts : {&centres, &details, &details, &details, &details})
        std::ranges::transform(one, (*parts)[random_() % parts->size()], one.begin(), std::plus{});
    }
    return all;
  }

  static std::vector<Item> items_of(const Vectors& vectors) {
    std::vector<Item> items;
    for (const std::vector<float>& vector : vectors) items.push_back({"", vector, {{"shop", std::ssize(items) % 4}}});
    return items;
  }

  Store build(const Vectors& vectors, Metric metric = Metric::kCosine, std::size_t pairs = 5) {
    const Info info = Store::build(folder_ / "s", items_of(vectors),
                                   {.metric = metric,
                                    .pairs = pairs,
                                    .training = {.concepts = 256, .active = 8, .rows = 100'000},
                                    .overwrite = true});
    EXPECT_GE(std::min(info.quality.recall, info.quality.filtered_recall), 0.95);
    return Store::open(folder_ / "s", {.write = true});
  }

  // The target is a mean over all such queries, so a sample of them may fall two standard errors short.
  static void expect_target(const Store& store, const Vectors& queries,
                            const std::function<SearchOptions(std::span<const float>)>& options_for) {
    double sum = 0;
    double squares = 0;
    for (const std::vector<float>& query : queries) {
      SearchOptions options = options_for(query);
      const SearchResult found = store.search(query, options);
      options.exact = true;
      const SearchResult truth = store.search(query, options);
      const double recall = static_cast<double>(std::ranges::count_if(
                                found, [&](const Hit& hit) { return hit.score >= truth.hits.back().score; })) /
                            static_cast<double>(truth.size());
      sum += recall;
      squares += recall * recall;
    }
    const auto count = static_cast<double>(queries.size());
    EXPECT_GE((sum + 2 * std::sqrt(std::max(0.0, squares - sum * sum / count))) / count, 0.95)
        << options_for(queries[0]).where;
  }

  static void expect_target(const Store& store, const Vectors& queries) {
    for (const char* where : {"", "shop = 1"})
      expect_target(store, queries, [&](auto /*query*/) { return SearchOptions{.where = where}; });
  }

  TempFolder folder_;
  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;
};

TEST_F(RecallTarget, HoldsAmongItemsOfANewTopic) {
  Store store = build(mixtures(40'000, directions(1, 0), directions(200, 1)));
  for (const std::size_t count : {60U, 3000U}) {  // In memory, and in files.
    const Vectors centre = directions(1, 3);
    const Vectors details = directions(200, 0.3F);
    store.add(items_of(mixtures(count, centre, details)));
    store.settle();
    expect_target(store, mixtures(kQueries, centre, details));
  }
}

// Each item's pairs stay within its group, so they help calibration's queries and not real ones.
TEST_F(RecallTarget, HoldsAmongShuffledGroupsOfSimilarItems) {
  const Vectors centres = directions(100, 1);
  const Vectors details = directions(300, 1);
  Vectors vectors;
  for (const std::vector<float>& group : mixtures(2000, centres, details)) {
    for (std::size_t i = 0; i < 8; ++i)
      std::ranges::transform(group, noise(0.6F), vectors.emplace_back(group).begin(), std::plus{});
  }
  std::ranges::shuffle(vectors, random_);
  expect_target(build(vectors), mixtures(kQueries, centres, details));
}

TEST_F(RecallTarget, HoldsWhereATopicHasBeenRemoved) {
  const Vectors vectors = mixtures(14'000, directions(100, 1), directions(300, 1));
  Store store = build(vectors);
  const std::vector<std::string> ids = ids_of(store.search(vectors[0], {.k = 1500, .exact = true}));
  store.remove(ids);
  Vectors queries;
  for (const std::string& id : ids | std::views::stride(3)) queries.push_back(vectors[std::stoul(id)]);
  expect_target(store, queries);
}

TEST_F(RecallTarget, TakesFewerCellsWithPairs) {
  const Vectors centres = directions(100, 1);
  const Vectors details = directions(300, 1);
  const Vectors vectors = mixtures(16'000, centres, details);
  const Vectors queries = mixtures(kQueries, centres, details);
  std::map<std::size_t, std::size_t> cells;
  for (const std::size_t pairs : {0U, 5U}) {
    const Store store = build(vectors, Metric::kCosine, pairs);
    expect_target(store, queries);
    for (const std::vector<float>& query : queries) cells[pairs] += store.search(query).plan.cells_visited;
  }
  EXPECT_LT(3 * cells[5], 2 * cells[0]);
}

TEST_F(RecallTarget, HoldsWhereOneDimensionDominates) {
  for (const float range : {300.0F, 1e5F}) {
    Vectors vectors = directions(12'000 + kQueries, 8);
    for (std::vector<float>& vector : vectors) vector[0] = std::uniform_real_distribution<float>(0, range)(random_);
    expect_target(build({vectors.begin() + kQueries, vectors.end()}, Metric::kL2),
                  {vectors.begin(), vectors.begin() + kQueries});
  }
}

TEST_F(RecallTarget, HoldsForQueriesUnlikeTheItems) {
  const Vectors centres = directions(200, 2);
  const Vectors details = directions(300, 0.5F);
  const Store store = build(mixtures(40'000, centres, details));
  expect_target(store, mixtures(kQueries, directions(1, 30), directions(1000, 5)));  // Another modality.
  expect_target(store, mixtures(kQueries, directions(50, 2), details));              // Topics that the store lacks.

  const Vectors queries = mixtures(kQueries, centres, details);
  const Explainer explainer = store.explainer();
  const auto strongest = [&](std::span<const float> query) {
    return std::to_string(explainer.encode(query)[0].number);
  };
  expect_target(store, queries, [&](auto query) { return SearchOptions{.without = {strongest(query)}}; });
  for (const float weight : {1.0F, 3.0F, -2.0F}) {
    expect_target(store, queries, [&](auto query) {
      return SearchOptions{.boost = {{strongest(weight < 0 ? query : queries[random_() % kQueries]), weight}}};
    });
  }
}

TEST_F(RecallTarget, HoldsForShortenedAndNegatedQueries) {
  const auto times = [](Vectors vectors, float factor) {
    for (float& value : vectors | std::views::join) value *= factor;
    return vectors;
  };
  const Vectors centres = directions(100, 2);
  const Vectors details = directions(300, 0.3F);
  Vectors items = mixtures(30'000, centres, details);
  Vectors queries = mixtures(kQueries, centres, details);
  for (float& value : items | std::views::take(30) | std::views::join) value *= 1e4F;  // Outliers.
  {
    const Store store = build(items, Metric::kL2);
    for (const float factor : {1.0F, 0.3F, 0.1F, -1.0F}) {
      SCOPED_TRACE(factor);
      expect_target(store, times(queries, factor));
    }
  }
  for (Vectors* all : {&items, &queries}) {  // All now point nearly the same way.
    for (float& value : *all | std::views::join) value += 10;
  }
  expect_target(build(items), times(queries, -1));
}

TEST_F(RecallTarget, HoldsWithoutTheQuerysOwnCommonConcept) {
  const Vectors centres = directions(3, 2);
  const Vectors details = directions(200, 1);
  const Store store = build(mixtures(60'000, centres, details));
  const Explainer explainer = store.explainer();
  const std::vector<ConceptSummary> concepts = store.concepts();
  expect_target(store, mixtures(kQueries, centres, details), [&](auto query) {
    const auto frequency = [&](const Activation& one) { return concepts[one.number - concepts[0].number].frequency; };
    const Activation commonest = std::ranges::max(explainer.encode(query), {}, frequency);
    EXPECT_GT(frequency(commonest), 0.05);
    return SearchOptions{.where = std::format("NOT concept({})", commonest.number)};
  });
}

}  // namespace
}  // namespace whyvec::testing
