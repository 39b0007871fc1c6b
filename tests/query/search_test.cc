
#include <algorithm>
#include <cmath>
#include <format>
#include <random>
#include <ranges>
#include <set>

#include "tests/query/planted_store.h"
#include "whyvec/json.h"

namespace whyvec::testing {
namespace {

bool anything(const Item& /*item*/) { return true; }

class Search : public ::testing::TestWithParam<Metric> {};
INSTANTIATE_TEST_SUITE_P(Metrics, Search, ::testing::ValuesIn(kMetrics),
                         [](const auto& m) { return std::string(kMetricNames[m.index]); });

TEST_P(Search, ExactMatchesTheOracleAndDefaultsReachTheTarget) {
  const PlantedStore planted(12'000, GetParam());
  const auto cheap = [](const Item& item) { return field<double>(item, "price").value_or(99) < 30; };
  std::map<std::string, double> recalls;
  std::size_t scanned = 0;
  const auto queries = planted_items(100, 40, 50'000);
  for (const Item& query : queries) {
    const std::uint32_t strongest = planted.store.explainer().encode(query.vector).at(0).number;
    const auto lacks = [&](const Item& item) { return planted.activation(item, strongest) == 0; };
    const auto truth = oracle::search(planted.items, GetParam(), query.vector, anything);
    const SearchResult exact = planted.store.search(query.vector, {.exact = true});
    EXPECT_EQ(oracle::recall(exact, truth, 10), 1);
    for (std::size_t i = 0; i < 10; ++i) EXPECT_NEAR(exact[i].score, truth[i].score, 1e-5 * std::abs(truth[i].score));

    const SearchResult found = planted.store.search(query.vector);
    scanned += found.plan.rows_scanned;
    recalls["none"] += oracle::recall(found, truth, 10);

    recalls["k = 500"] += oracle::recall(planted.store.search(query.vector, {.k = 500}), truth, 500);
    recalls["0.99"] += oracle::recall(planted.store.search(query.vector, {.recall = 0.99}), truth, 10) - 0.04;
    recalls["price"] += oracle::recall(planted.store.search(query.vector, {.where = "price < 30"}),
                                       oracle::search(planted.items, GetParam(), query.vector, cheap), 10);
    recalls["away"] +=
        oracle::recall(planted.store.search(query.vector, {.where = std::format("NOT concept({})", strongest)}),
                       oracle::search(planted.items, GetParam(), query.vector, lacks), 10);
  }
  for (const Item& query : planted_items(2000, 40, 60'000)) {  // One hit a query needs more queries.
    const float best = planted.store.search(query.vector, {.k = 1, .exact = true})[0].score;
    recalls["k = 1"] += planted.store.search(query.vector, {.k = 1})[0].score == best ? 0.05 : 0;
  }
  for (const auto& [workload, sum] : recalls) EXPECT_GE(sum / 100 + 1e-9, 0.95) << workload;
  EXPECT_LT(scanned / 100, planted.items.size() / 5);
}

TEST(BroadFilters, HoldRecallAtLargeK) {
  const TempFolder folder;
  std::vector<Item> items = planted_items(12'000, 150);
  Store::build(folder / "s", items, quick_options(Metric::kL2));
  const Store store = Store::open(folder / "s");
  const auto most = [](const Item& item) { return field<std::int64_t>(item, "n") > 100; };
  double recall = 0;
  for (const Item& query : planted_items(100, 150, 50'000)) {
    recall += oracle::recall(store.search(query.vector, {.k = 700, .where = "n > 100"}),
                             oracle::search(items, Metric::kL2, query.vector, most), 700);
  }
  EXPECT_GE(recall / 100, 0.95);

  items.resize(3000);  // Calibration filters by id, and a field may have that name.
  for (Item& item : items) item.meta["id"] = item.meta["n"];
  EXPECT_EQ(Store::build(folder / "t", items, quick_options()).items, 3000);
}

TEST_P(Search, ExactBatchesGiveWhatSingleSearchesDo) {
  const PlantedStore planted(2000, GetParam());
  std::vector<float> queries;
  for (std::size_t i = 0; i < 30; ++i) std::ranges::copy(planted.items[i].vector, std::back_inserter(queries));
  const SearchOptions options{.where = "price > 0", .reasons = 1, .exact = true};
  const auto batch = planted.store.search_batch(queries, options);
  for (std::size_t i = 0; i < 30; ++i)
    EXPECT_EQ(to_json(batch.at(i), 0, true), to_json(planted.store.search(planted.items[i].vector, options), 0, true));
}

TEST_P(Search, FewMatchesAreAllScoredInEverySegment) {
  PlantedStore planted(6000, GetParam());
  planted.store.write(Batch().update_where("family < 9", {{"seen", true}}));  // Dead rows, and another segment.
  double recall = 0;
  for (const Item& query : planted_items(96, 40, 50'000)) {
    const auto k = static_cast<std::uint32_t>(field<std::int64_t>(query, "n").value_or(0) % 96);
    const auto passes = [&](const Item& item) {
      return field<std::int64_t>(item, "family") < 150 && (k % 2 == 0 || planted.activation(item, k) > 0);
    };
    const std::string where = k % 2 == 0 ? "family < 150" : std::format("family < 150 AND concept({})", k);
    const SearchResult found = planted.store.search(query.vector, {.where = where});
    const auto truth = oracle::search(planted.items, GetParam(), query.vector, passes);
    EXPECT_EQ(found.plan.strategy, Plan::Strategy::kAllMatches);
    EXPECT_EQ(found.plan.rows_scanned, truth.size()) << where;
    recall += truth.empty() ? 1 : oracle::recall(found, truth, 10);
  }
  EXPECT_GE(recall / 96, 0.99);
}

TEST(SearchBatches, ListTheFilterOnceAndGiveWhatSingleSearchesDo) {
  const PlantedStore planted(30'000);
  std::vector<float> queries;
  for (std::size_t i = 0; i < 40; ++i) std::ranges::copy(planted.items[i].vector, std::back_inserter(queries));
  const SearchOptions options{.where = "family < 70 AND NOT concept(1)"};
  const auto batch = planted.store.search_batch(queries, options);
  for (std::size_t i = 0; i < 40; ++i)
    EXPECT_EQ(to_json(batch.at(i), 0, true), to_json(planted.store.search(planted.items[i].vector, options), 0, true));
  EXPECT_EQ(batch[0].plan.strategy, Plan::Strategy::kNearestCells);
}

TEST_P(Search, ReasonsAndSteeringFollowTheDefinitions) {
  PlantedStore planted(1000, GetParam());
  const Item& item = planted.items[3];
  const SearchResult by_id = planted.store.search_id(item.id, {.reasons = kAll});
  ASSERT_EQ(by_id.size(), 10);
  for (const Hit& hit : by_id) {
    EXPECT_NE(hit.id, item.id);
    const Item& other = *std::ranges::find(planted.items, hit.id, &Item::id);
    EXPECT_EQ(hit.meta, other.meta);
    const oracle::Sparse expected = planted.importances(item, other);
    ASSERT_EQ(hit.reasons.size(), expected.size());
    for (const Reason& r : hit.reasons)
      EXPECT_NEAR(r.importance, expected.at(r.number), 1e-5 * (1 + std::abs(hit.score)));
  }

  const Activation strongest = planted.store.explainer().encode(item.vector)[0];
  const std::uint32_t first = (strongest.number + 1) % 96;
  const std::uint32_t second = (strongest.number + 2) % 96;
  planted.store.name(std::vector<ConceptName>{{first, "both"}, {second, "both"}});
  const auto summaries = planted.store.concepts();
  const oracle::Vector whole = oracle::widen(item.vector);
  oracle::Vector steered = oracle::without(planted.dictionary, whole, strongest.number, strongest.activation);
  for (const std::uint32_t k : {first, second}) {
    const oracle::Vector boosted = oracle::without(planted.dictionary, whole, k, -1.5 * summaries[k].mean_activation);
    for (std::size_t i = 0; i < whole.size(); ++i) steered[i] += boosted[i] - whole[i];
  }
  const SearchResult found = planted.store.search(
      item.vector, {.reasons = 2, .boost = {{"both", 1.5F}}, .without = {std::to_string(strongest.number)}});
  const SearchResult expected =
      planted.store.search(std::vector<float>(steered.begin(), steered.end()), {.reasons = 2});
  EXPECT_EQ(ids_of(found), ids_of(expected));
  EXPECT_NEAR(found[0].reasons[0].importance, expected[0].reasons[0].importance, 1e-3);
}

TEST_P(Search, TiesGoByIdAndEveryItemFindsItself) {
  const TempFolder folder;
  std::vector<Item> items = planted_items(4000, 24);
  for (std::size_t i = 0; i < 700; ++i) items[i].vector = items[0].vector;  // More than a block holds.
  Store::build(folder / "s", items, quick_options(GetParam()));
  const Store store = Store::open(folder / "s");
  const auto exact = ids_of(store.search(items[0].vector, {.k = 40, .where = "n < 700", .exact = true}));
  EXPECT_TRUE(std::ranges::is_sorted(exact));
  EXPECT_EQ(ids_of(store.search(items[0].vector, {.k = 40, .where = "n < 700"})), exact);
  for (std::size_t i = 700; i < items.size() && GetParam() != Metric::kDot; ++i)
    EXPECT_EQ(store.search(items[i].vector, {.k = 1})[0].id, items[i].id);
}

// Huge values, an offset that dwarfs the spread, one dimension that dwarfs the rest, and lengths that vary widely.
TEST_P(Search, HoldsRecallOnAwkwardData) {
  const std::vector<std::function<float(float, std::size_t, std::size_t)>> warps = {
      [](float v, std::size_t, std::size_t) { return v * 1e9F; },
      [](float v, std::size_t, std::size_t) { return v + 30; },
      [](float v, std::size_t, std::size_t column) { return column == 3 ? 20 * v : v; },
      [](float v, std::size_t row, std::size_t) { return v * std::exp(static_cast<float>(row % 23) / 7); }};
  for (std::size_t w = 0; w < warps.size(); ++w) {
    const TempFolder folder;
    std::vector<Item> all = planted_items(6100, 24);
    for (std::size_t row = 0; row < all.size(); ++row) {
      for (std::size_t column = 0; column < 24; ++column)
        all[row].vector[column] = warps[w](all[row].vector[column], row, column);
    }
    const auto items = std::span(all).first(6000);
    Store::build(folder / "s", items, quick_options(GetParam()));
    const Store store = Store::open(folder / "s");
    double sum = 0;
    for (const Item& query : std::span(all).last(100))
      sum += oracle::recall(store.search(query.vector), oracle::search(items, GetParam(), query.vector, anything), 10);
    EXPECT_GE(sum / 100, 0.95) << w;
  }
}

TEST(SearchOptions, BatchesDistinctAndLimits) {
  const PlantedStore planted(3000);
  std::vector<float> queries;
  for (std::size_t i = 0; i < 20; ++i) std::ranges::copy(planted.items[i].vector, std::back_inserter(queries));
  const auto batch = planted.store.search_batch(queries, {.where = "sale"});
  for (std::size_t i = 0; i < 20; ++i)
    EXPECT_EQ(ids_of(batch.at(i)), ids_of(planted.store.search(planted.items[i].vector, {.where = "sale"})));

  const Item& item = planted.items[0];
  std::set<Value> topics = {item.meta.at("topic")};
  std::vector<std::string> expected;
  for (const auto& ranked : oracle::search(planted.items, Metric::kCosine, item.vector, anything)) {
    if (topics.insert(std::ranges::find(planted.items, ranked.id, &Item::id)->meta.at("topic")).second)
      expected.push_back(ranked.id);
  }
  EXPECT_EQ(ids_of(planted.store.search_id(item.id, {.k = 100, .distinct = "topic", .exact = true})), expected);

  EXPECT_EQ(planted.store.search(item.vector, {.k = kMaxK}).size(), planted.items.size());
  EXPECT_TRUE(planted.store.search(item.vector, {.k = 0}).empty());
  EXPECT_FAILS(planted.store.search(item.vector, {.k = kMaxK + 1}), kInvalidArgument, "at most");
  EXPECT_FAILS(planted.store.search(item.vector, {.recall = 1.5}), kInvalidArgument, "recall");
  EXPECT_FAILS(planted.store.search(item.vector, {.boost = {{"1", 1e30F}}}), kInvalidArgument, "too long");
  EXPECT_FAILS(planted.store.search(std::vector<float>(40)), kInvalidInput, "zero");
  EXPECT_FAILS(planted.store.search_id("item-40"), kNotFound, "item-40");
  queries[45] = NAN;
  EXPECT_FAILS(planted.store.search_batch(queries), kInvalidInput, "query 1: column 5");
}

TEST(RealSearch, HoldsRecallUnderFiltersThatPointAway) {
  std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  std::ranges::shuffle(items, std::mt19937(1));
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i % 200 != 0) items[i].meta["usual"] = true;
  }
  const TempFolder folder;
  const Info info = Store::build(folder / "s", std::span(items).subspan(300));
  EXPECT_LT(info.quality.dead_share, 0.05);
  EXPECT_GE(info.quality.filtered_recall, 0.95);
  const Store store = Store::open(folder / "s");
  auto commonest = store.concepts();
  std::ranges::sort(commonest, std::greater{}, &ConceptSummary::items);
  std::string none_of_many;  // Few items pass, though each term passes most.
  for (const auto& one : commonest | std::views::take(40))
    none_of_many += std::format("{}NOT concept({})", none_of_many.empty() ? "" : " AND ", one.number);
  std::map<std::size_t, double> recalls;
  for (std::size_t i = 0; i < 300; ++i) {
    const auto own = store.explainer().encode(items[i].vector);
    const auto other = store.explainer().encode(items[i + 1].vector);
    const std::vector<std::string> filters = {
        "",
        std::format("concept({})", own[3].number),
        std::format("concept({})", other[0].number),
        std::format("concept({}) > p90", other[1].number),
        std::format("concept({}) AND concept({})", other[0].number, other[4].number),
        std::format("NOT (concept({}) OR concept({}) OR concept({}))", own[0].number, own[1].number, own[2].number),
        std::format("kind != '{}'", std::get<std::string>(items[i].meta.at("kind"))),
        "kind = 'food'",
        "usual IS NULL",
        none_of_many};
    for (std::size_t f = 0; f < filters.size(); ++f) {
      std::vector<oracle::Ranked> truth;
      for (const Hit& hit : store.search(items[i].vector, {.where = filters[f], .exact = true}))
        truth.push_back({hit.id, hit.score});
      recalls[f] += oracle::recall(store.search(items[i].vector, {.where = filters[f]}), truth, 10) / 300;
    }
  }
  for (const auto& [filter, recall] : recalls) EXPECT_GE(recall, 0.95) << filter;
}

}  // namespace
}  // namespace whyvec::testing
