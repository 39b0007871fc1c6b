#include <algorithm>
#include <set>

#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

using Items = std::map<std::string, const Item*>;

// The items closer to either end than a tenth of the typical distance, as the metric sees them.
std::set<std::string> like_the_ends(const PlantedStore& planted, const Items& items, const IdPair& query) {
  const auto squared_distance = [&](const Item& a, const Item& b) {
    const bool cosine = planted.metric == Metric::kCosine;
    const double score =
        oracle::score(cosine ? Metric::kCosine : Metric::kL2, oracle::widen(a.vector), oracle::widen(b.vector));
    return cosine ? 2 - 2 * score : score * score;
  };
  const std::size_t count = planted.items.size();
  double typical = 0;
  for (std::size_t i = 0; i < 20 * count; ++i)
    typical += squared_distance(planted.items[i % count], planted.items[(i * i / 7 + 1) % count]) /
               static_cast<double>(20 * count);
  std::set<std::string> alike;
  for (const Item& item : planted.items) {
    if (std::min(squared_distance(item, *items.at(query.first)), squared_distance(item, *items.at(query.second))) <=
        typical / 100)
      alike.insert(item.id);
  }
  return alike;
}

// The best ten agreements among the pairs, taking each item once and leaving out those like the query's.
std::vector<double> best_agreements(const PlantedStore& planted, const std::vector<IdPair>& pairs, const IdPair& query,
                                    bool anchor) {
  Items items;
  for (const Item& item : planted.items) items[item.id] = &item;
  const auto explain = [&](const IdPair& pair) {
    return planted.importances(*items.at(pair.first), *items.at(pair.second));
  };
  const oracle::Sparse asked = explain(query);
  std::multimap<double, IdPair, std::greater<>> ranked;
  for (const IdPair& pair : pairs) ranked.emplace(oracle::cosine(asked, explain(pair)), pair);
  std::set<std::string> used = like_the_ends(planted, items, query);
  std::vector<double> best;
  for (const auto& [agreement, pair] : ranked) {
    if (best.size() == 10 || (!anchor && used.contains(pair.first)) || used.contains(pair.second)) continue;
    used.insert({pair.first, pair.second});
    best.push_back(agreement);
  }
  return best;
}

std::vector<double> agreements(const std::vector<Exemplar>& exemplars) {
  std::vector<double> values(exemplars.size());
  std::ranges::transform(exemplars, values.begin(), &Exemplar::agreement);
  return values;
}

TEST(Exemplars, ExactOnesMatchTheOracle) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(1200, metric);
    const std::vector<IdPair> pairs = planted.store.neighbour_pairs();
    const auto on_sale = [&](const std::string& id) {
      return field<bool>(*std::ranges::find(planted.items, id, &Item::id), "sale") == true;
    };
    std::vector<IdPair> selected;
    std::ranges::copy_if(pairs, std::back_inserter(selected),
                         [&](const IdPair& p) { return on_sale(p.first) && on_sale(p.second); });
    for (const IdPair& query : {pairs[0], pairs[999], IdPair("item-1", "item-2")}) {
      const auto& [a, b] = query;
      std::vector<IdPair> anchored;
      for (const Item& item : planted.items) {
        if (on_sale(item.id) && item.id != a) anchored.emplace_back(a, item.id);
      }
      const auto near = [](const std::vector<double>& expected) {
        return ::testing::Pointwise(::testing::DoubleNear(1e-3), expected);
      };
      EXPECT_THAT(agreements(planted.store.exemplars(a, b, {.exact = true})),
                  near(best_agreements(planted, pairs, query, false)));
      EXPECT_THAT(agreements(planted.store.exemplars(a, b, {.where = "sale"})),
                  near(best_agreements(planted, selected, query, false)));
      EXPECT_THAT(agreements(planted.store.exemplars(a, b, {.where = "sale", .anchor = true})),
                  near(best_agreements(planted, anchored, query, true)));
    }
  }
}

TEST(Exemplars, ReasonsAreThoseOfThePairsOwnExplanation) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(600, metric);
    for (const std::size_t reasons : {std::size_t{0}, std::size_t{2}, kAll}) {
      for (const Exemplar& found : planted.store.exemplars("item-1", "item-2", {.reasons = reasons})) {
        const Explanation expected = planted.store.explain(found.a, found.b, reasons);
        EXPECT_EQ(found.score, expected.score);
        ASSERT_EQ(found.reasons.size(), expected.reasons.size());
        for (std::size_t i = 0; i < found.reasons.size(); ++i) {
          EXPECT_EQ(found.reasons[i].number, expected.reasons[i].number);
          EXPECT_EQ(found.reasons[i].importance, expected.reasons[i].importance);
          EXPECT_EQ(found.reasons[i].contribution, expected.reasons[i].contribution);
        }
      }
    }
  }
}

TEST(Exemplars, CopiesAreNeitherPairedNorShown) {
  const TempFolder folder;
  std::vector<Item> items = planted_items(900, 24);
  for (std::size_t i = 0; i < items.size(); ++i) {  // Three copies of each of 300.
    items[i].vector = items[i % 300].vector;
    items[i].vector[0] += 1e-4F * static_cast<float>(i % 7);
  }
  BuildOptions options = quick_options();
  options.distinct = "topic";
  for (const bool distinct : {true, false}) {
    Store::build(folder / (distinct ? "d" : "s"), items, distinct ? options : quick_options());
    const Store store = Store::open(folder / (distinct ? "d" : "s"));
    const auto number = [](const std::string& id) { return std::stoul(id.substr(5)); };
    const auto same = [&](const std::string& a, const std::string& b) {
      return number(a) % 300 == number(b) % 300 ||
             (distinct && items[number(a)].meta["topic"] == items[number(b)].meta["topic"]);
    };
    const auto pairs = store.neighbour_pairs();
    EXPECT_GE(pairs.size(), items.size() * 5 / 2);
    for (const auto& [a, b] : pairs) EXPECT_FALSE(same(a, b));
    const auto& [a, b] = pairs[0];
    const auto found = store.exemplars(a, b);
    EXPECT_EQ(found.size(), 10);
    for (const Exemplar& e : found) EXPECT_FALSE(same(e.a, a) || same(e.a, b) || same(e.b, a) || same(e.b, b));
  }
}

TEST(RealExemplars, DefaultsReachTheRecallTarget) {
  const std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  for (const Metric metric : {Metric::kCosine, Metric::kL2}) {
    const TempFolder folder;
    Store::build(folder / "s", items, {.metric = metric});
    const Store store = Store::open(folder / "s");
    const auto pairs = store.neighbour_pairs();
    std::map<std::string, double> recalls;
    for (std::size_t i = 0; i < 60; ++i) {
      const auto measure = [&](const std::string& workload, const IdPair& pair, ExemplarOptions options) {
        const auto found = agreements(store.exemplars(pair.first, pair.second, options));
        options.exact = true;
        const double tenth = store.exemplars(pair.first, pair.second, options).at(9).agreement;
        recalls[workload] +=
            static_cast<double>(std::ranges::count_if(found, [&](double a) { return a >= tenth - 1e-4; })) / 600;
      };
      measure("neighbours", pairs[i * 2003], {});
      measure("strangers", {items[i * 701].id, items[i * 307 + 5].id}, {});
      measure("filtered", pairs[i * 2003], {.where = "kind = 'person'"});
      measure("anchored", pairs[i * 2003], {.anchor = true});
    }
    for (const auto& [workload, recall] : recalls) EXPECT_GE(recall, 0.95) << workload;
  }
}

}  // namespace
}  // namespace whyvec::testing
