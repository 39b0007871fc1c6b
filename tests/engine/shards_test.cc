#include <set>

#include "tests/fixtures.h"

namespace whyvec::testing {
namespace {

constexpr std::size_t kShards = 4;

// The same items in one store, and in four. Only the last shard has the field "final".
struct Collection {
  Collection(std::size_t count, Metric metric) : items(planted_items(count, 40)), whole(build_whole(metric)) {
    for (std::size_t i = 0; i < kShards; ++i) {
      Store::build(path("items", i), std::span(items).subspan(i * count / kShards, count / kShards),
                   {.pairs = 0, .like = folder / "whole"});
      hosts.emplace_back(Store::open(path("items", i)), nullptr, i, kShards);
    }
    for (std::size_t i = 0; i < kShards; ++i) connect().build_pairs(path("items", i), path("pairs", i));
    for (std::size_t i = 0; i < kShards; ++i) {
      const Store pairs = Store::open(path("pairs", i));
      hosts[i] = Shard(Store::open(path("items", i)), &pairs, i, kShards);
    }
  }

  Store build_whole(Metric metric) {
    items.back().meta["final"] = true;
    Store::build(folder / "whole", items, quick_options(metric));
    Store store = Store::open(folder / "whole", {.write = true});
    store.name(std::array{ConceptName{3, "both"}, ConceptName{4, "both"}});
    return store;
  }

  fs::path path(const std::string& kind, std::size_t i) const { return folder / (kind + std::to_string(i)); }

  Shards connect(std::size_t silent = kShards) const {
    return {kShards, [this, silent, calls = std::make_shared<int>()](std::vector<std::string> requests) {
              for (std::size_t i = 0; i < kShards; ++i)
                requests[i] = requests[i].empty() || (i == silent && *calls > 0) ? "" : hosts[i].answer(requests[i]);
              ++*calls;
              return requests;
            }};
  }

  TempFolder folder;
  std::vector<Item> items;
  Store whole;
  std::vector<Shard> hosts;
};

void expect_same(const Explanation& found, const Explanation& expected) {
  EXPECT_NEAR(found.score, expected.score, 1e-4);
  EXPECT_NEAR(found.remainder, expected.remainder, 1e-4);
  EXPECT_NEAR(found.baseline, expected.baseline, 1e-4);
  ASSERT_EQ(found.reasons.size(), expected.reasons.size());
  for (std::size_t i = 0; i < found.reasons.size(); ++i) {
    EXPECT_NEAR(std::abs(found.reasons[i].importance), std::abs(expected.reasons[i].importance), 1e-4);
    const auto same = std::ranges::find(expected.reasons, found.reasons[i].number, &Reason::number);
    ASSERT_NE(same, expected.reasons.end());
    EXPECT_NEAR(found.reasons[i].contribution, same->contribution, 1e-4);
    EXPECT_EQ(found.reasons[i].name, same->name);
  }
}

TEST(Shards, AnswerAsOneStoreDoes) {
  for (const Metric metric : kMetrics) {
    const Collection c(1200, metric);
    const Shards shards = c.connect();
    EXPECT_EQ(shards.items(), 1200);
    for (SearchOptions options :
         std::vector<SearchOptions>{{},
                                    {.k = 700, .where = "concept('both') OR final"},
                                    {.where = "final IS NULL", .boost = {{"both", 3}}, .without = {"7"}},
                                    {.distinct = "COLOUR"}}) {
      options.exact = true;
      options.reasons = 1;
      const SearchResult found = shards.search_id("item-500", options);
      const SearchResult expected = c.whole.search_id("item-500", options);
      ASSERT_EQ(ids_of(found), ids_of(expected));
      EXPECT_EQ(found[0].meta, expected[0].meta);
      EXPECT_NEAR(found[0].reasons[0].importance, expected[0].reasons[0].importance, 1e-4);
    }
    const ListOptions page{.where = "n > 250", .limit = 3, .offset = 400};
    EXPECT_EQ(shards.list(page).matches, c.whole.list(page).matches);
    EXPECT_EQ(shards.list(page).items[2].id, c.whole.list(page).items[2].id);
    expect_same(shards.explain("item-1", "item-1100"), c.whole.explain("item-1", "item-1100"));
    const std::string group = "n BETWEEN 250 AND 400 OR final";
    for (const GroupOptions& options :
         {GroupOptions{}, {.with = "n BETWEEN 390 AND 620"}, {.against = "n > 1000"}, {.with = "final"}})
      expect_same(shards.explain_group(group, options), c.whole.explain_group(group, options));
    const GroupExplanation all = shards.explain_group("");
    EXPECT_EQ(all.sampled, metric == Metric::kL2);
    EXPECT_NEAR(all.score, c.whole.explain_group("").score, 1e-4 + 4 * all.standard_error);
  }
}

TEST(Shards, KeepThePairsThatSpanThem) {
  const Collection c(2000, Metric::kCosine);
  std::set<IdPair> kept;
  for (std::size_t i = 0; i < kShards; ++i) {
    for (const auto& [a, b] : Store::open(c.path("pairs", i)).neighbour_pairs()) kept.insert(std::minmax(a, b));
  }
  const std::vector<IdPair> pairs = c.whole.neighbour_pairs();
  const auto shared =
      std::ranges::count_if(pairs, [&](const IdPair& p) { return kept.contains(std::minmax(p.first, p.second)); });
  EXPECT_GT(static_cast<double>(shared), 0.98 * static_cast<double>(std::max(pairs.size(), kept.size())));

  const Shards shards = c.connect();
  for (const ExemplarOptions& options :
       {ExemplarOptions{.exact = true}, {.where = "n > 300", .anchor = true}, {.k = 2, .distinct = "colour"}}) {
    double same = 0;
    double all = 0;
    for (std::size_t i = 0; i < 20; ++i) {
      const auto& [a, b] = pairs[i * 211];
      const auto found = shards.exemplars(a, b, options);
      for (const Exemplar& expected : c.whole.exemplars(a, b, options)) {
        ++all;
        same += std::ranges::any_of(
                    found, [&](const Exemplar& e) { return std::abs(e.agreement - expected.agreement) < 1e-5; })
                    ? 1
                    : 0;
      }
    }
    EXPECT_GT(same / all, 0.95);
  }
}

TEST(Shards, NeverGiveAShorterAnswerQuietly) {
  Collection c(400, Metric::kCosine);
  EXPECT_FAILS(c.connect(2).search(c.items[0].vector), kIo, "shard 2 gave no answer");
  EXPECT_FAILS(c.connect().list({.where = "fina"}), kInvalidFilter, "did you mean 'final'");
  EXPECT_FAILS(c.connect().list({.where = "concept(3) > p50"}), kInvalidFilter,
               "a percentile needs all items in one store");
  EXPECT_FAILS(c.connect().explain("item-1", "none"), kNotFound, "'none'");
  EXPECT_FAILS(c.connect().explain_group("final"), kNotFound, "only one item");
  EXPECT_FAILS(c.connect().explain_group("", {.sample = 100}), kInvalidArgument, "no sample");
  c.hosts[1] = Shard(c.whole, nullptr, 1, kShards);
  EXPECT_FAILS(c.connect().check_ids(c.whole), kInvalidInput, "is in two shards");
  c.whole.name(std::array{ConceptName{5, "new"}});
  c.hosts[1] = Shard(c.whole, nullptr, 1, kShards);
  EXPECT_FAILS(c.connect(), kConflict, "other concepts");
  c.hosts[1] = c.hosts[0];
  EXPECT_FAILS(c.connect(), kConflict, "stands where");
}

}  // namespace
}  // namespace whyvec::testing
