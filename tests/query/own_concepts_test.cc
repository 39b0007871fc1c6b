
#include <algorithm>
#include <cmath>
#include <format>
#include <random>

#include "tests/query/planted_store.h"
#include "whyvec/ingest.h"

namespace whyvec::testing {
namespace {

std::vector<std::string> passing(const Store& store, const std::string& where) {
  std::vector<std::string> ids;
  for (const Listing::Entry& entry : store.list({.where = where, .limit = kAll}).items) ids.push_back(entry.id);
  return ids;
}

TEST(OwnConcepts, FilterAndSteerByTheirDefinition) {
  for (const Metric metric : kMetrics) {
    PlantedStore planted(3000, metric);
    planted.store.define({.name = "mine", .where = "topic = 'topic7' AND n < 1500"});
    const auto later = planted_items(200, 40, 5000);
    planted.store.add(later);
    planted.items.insert(planted.items.end(), later.begin(), later.end());
    const OwnConcept own = planted.store.own_concepts().at(0);
    const auto activation = [&](const Item& item) {
      const oracle::Vector x = oracle::widen(item.vector);
      return oracle::dot(oracle::widen(own.encoder), x) /
                 (metric == Metric::kCosine ? std::sqrt(oracle::dot(x, x)) : 1) +
             own.bias;
    };
    std::vector<std::string> expected;
    for (const Item& item : planted.items) {
      if (activation(item) > own.threshold) expected.push_back(item.id);
    }
    EXPECT_THAT(passing(planted.store, "concept('mine')"), ::testing::UnorderedElementsAreArray(expected));
    EXPECT_EQ(passing(Store::open(planted.folder / "s"), "concept('own:mine')"),
              passing(planted.store, "concept('mine')"));
    EXPECT_GE(passing(planted.store, "concept('mine') AND topic = 'topic7'").size(),
              0.75 * static_cast<double>(expected.size()));

    const auto of_topic = [&](const SearchResult& found) {
      return std::ranges::count(found, Value("topic7"), [](const Hit& hit) { return hit.meta.at("topic"); });
    };
    const std::string inside = passing(planted.store, "topic = 'topic7'")[0];
    const std::string outside = passing(planted.store, "topic = 'topic8'")[0];
    EXPECT_GE(of_topic(planted.store.search_id(outside, {.boost = {{"mine", 2}}})), 9);
    EXPECT_LE(of_topic(planted.store.search_id(inside, {.without = {"mine"}})), 1);
  }
}

TEST(OwnConcepts, OutliveRetrainingRebuildsAndExports) {
  PlantedStore planted(1500);
  const fs::path path = planted.folder / "s";
  Store reader = Store::open(path);
  planted.store.define({.name = "first", .examples = {"item-1"}, .share = 0.1});
  planted.store.define({.name = "second", .direction = planted.items[5].vector});
  EXPECT_FAILS(passing(reader, "concept('first')"), kInvalidFilter, "first");
  reader.refresh();
  const auto members = passing(reader, "concept('first')");
  EXPECT_NEAR(static_cast<double>(members.size()), 146, 2);
  EXPECT_FAILS(passing(reader, "concept('frist')"), kInvalidFilter, "did you mean 'first'");

  Store::retrain(path, quick_options().training);
  Store::build(planted.folder / "like", planted.items, {.like = path});
  export_store(Store::open(path), planted.folder / "out");
  build_from_files(planted.folder / "imported", {planted.folder / "out"});
  for (const char* name : {"s", "like", "imported"})
    EXPECT_EQ(passing(Store::open(planted.folder / name), "concept('first')"), members) << name;

  planted.store.undefine("first");
  EXPECT_EQ(planted.store.concepts().back().name, "second");
  EXPECT_FAILS(planted.store.undefine("first"), kNotFound, "first");
  EXPECT_FAILS(planted.store.define({.name = "12", .examples = {"item-1"}}), kInvalidInput, "digits");
  EXPECT_FAILS(planted.store.define({.name = "x", .where = "n < 0"}), kInvalidArgument, "no item passes");
  EXPECT_FAILS(planted.store.define({.name = "x", .where = "n >= 0"}), kInvalidArgument, "no direction");
  EXPECT_FAILS(planted.store.define({.name = "x"}), kInvalidArgument, "examples or");
  EXPECT_EQ(planted.store.own_concepts().size(), 1);
}

// The baseline is the cosine to the examples' mean, with the threshold that is best in hindsight.
TEST(RealOwnConcepts, BeatTheExamplesMean) {
  std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  std::ranges::shuffle(items, std::mt19937(1));
  items.resize(8000);
  for (std::size_t i = 0; i < items.size(); ++i) items[i].meta["known"] = i < 1000;
  const TempFolder folder;
  Store::build(folder / "s", items, {.pairs = 0, .training = {.rows = 50'000}});
  Store store = Store::open(folder / "s", {.write = true});
  double ours = 0;
  double baseline = 0;
  for (const std::string kind : {"animal", "artifact", "body", "food", "person", "plant"}) {
    const std::string is = std::format("kind = '{}'", kind);
    const auto count = [&](const std::string& where) {
      return static_cast<double>(store.list({"NOT known AND " + where}).matches);
    };
    store.define({.name = kind, .where = "known AND " + is, .against = "known"});
    const std::string has = std::format("concept('{}')", kind);
    ours += 2 * count(std::format("{} AND {}", has, is)) / (count(has) + count(is)) / 6;

    std::vector<float> mean(384);
    for (const std::string& id : passing(store, "known AND " + is))
      std::ranges::transform(mean, store.get(id).value_or(StoredItem{}).vector, mean.begin(), std::plus{});
    const double bearers = count(is);
    double right = 0;
    double taken = 0;
    double best = 0;
    for (const Hit& hit : store.search(mean, {.k = kMaxK, .where = "NOT known", .exact = true})) {
      right += hit.meta.at("kind") == Value(kind) ? 1 : 0;
      best = std::max(best, 2 * right / (++taken + bearers));
    }
    baseline += best / 6;
  }
  EXPECT_GT(ours, baseline);
  EXPECT_GT(ours, 0.85);
}

}  // namespace
}  // namespace whyvec::testing
