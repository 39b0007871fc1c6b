#include <cmath>

#include "compute/job.h"
#include "tests/fixtures.h"

namespace whyvec::testing {
namespace {

using ::testing::IsEmpty;

// A source that can be resumed, and that counts its reads.
class Source final : public ItemSource {
 public:
  Source(const std::vector<Item>& items, std::string fingerprint)
      : items_(items), fingerprint_(std::move(fingerprint)) {}

  bool next(Item& item) override {
    if (taken == items_.size()) return false;
    item = items_[taken++];
    return true;
  }
  std::string place() const override { return "source"; }
  std::string fingerprint() const override { return fingerprint_; }

  std::size_t taken = 0;

 private:
  const std::vector<Item>& items_;
  std::string fingerprint_;
};

TEST(Build, BadInputNamesItsPlaceAndLeavesNothing) {
  const std::vector<std::pair<std::function<void(Item&)>, std::string>> cases = {
      {[](Item& item) { item.vector.pop_back(); }, "item 70: the vector has 7 dimensions where 8"},
      {[](Item& item) { item.vector[2] = INFINITY; }, "item 70: column 2 of the vector is inf"},
      {[](Item& item) { item.vector[2] = 1e30F; }, "longer than"},
      {[](Item& item) { item.vector.assign(8, 0); }, "item 70: the vector is zero"},
      {[](Item& item) { item.id = "item-3"; }, "item 70: the id 'item-3' has come before"},
      {[](Item& item) { item.id = ""; }, "has no id"},
      {[](Item& item) { item.id = "\xFF"; }, "not UTF-8"},
      {[](Item& item) { item.id.resize(kMaxIdBytes + 1, 'x'); }, "longer than 1024"},
      {[](Item& item) { item.meta["x"] = std::string(kMaxMetadataBytes, 'x'); }, "metadata is larger"},
      {[](Item& item) { item.meta["x"] = List{std::nan("")}; }, "'x' is not finite"},
      {[](Item& item) { item.meta["N"] = true; }, "comes twice"},
      {[](Item& item) {
         for (std::size_t i = 0; i < kMaxFields; ++i) item.meta[std::to_string(i)] = true;
       },
       "1024 fields"},
  };
  const TempFolder folder;
  Store::build(folder / "old", planted_items(20, 8, 1000));
  Store old = Store::open(folder / "old", {.write = true});
  fs::create_directory(folder / "new");
  for (const auto& [spoil, message] : cases) {
    std::vector<Item> items = planted_items(100, 8);
    spoil(items[70]);
    EXPECT_FAILS(Store::build(folder / "new/s", items), kInvalidInput, message);
    EXPECT_TRUE(fs::is_empty(folder / "new"));
    EXPECT_FAILS(old.add(items), kInvalidInput, message);
    EXPECT_EQ(old.info().items, 20);
  }
  EXPECT_FAILS(Store::build(folder / "s", std::vector<Item>{}), kInvalidInput, "no vectors");
  EXPECT_FAILS(Store::create(folder / "s", kMaxDimensions + 1), kInvalidInput, "1 to 16384");
}

TEST(Build, NeverOverwritesUnasked) {
  const TempFolder folder;
  const auto items = planted_items(50, 8);
  Store::build(folder / "s", items);
  EXPECT_FAILS(Store::build(folder / "s", items), kAlreadyExists, "`overwrite`");
  fs::create_directory(folder / "mine");
  write_file(folder / "mine/notes", "x");
  EXPECT_FAILS(Store::build(folder / "mine", items, {.overwrite = true}), kAlreadyExists, "not a store");
  EXPECT_FAILS(Store::open(folder / "mine", {.write = true}), kNotFound, "no store");
  EXPECT_EQ(files_under(folder / "mine").size(), 1);
}

TEST(Build, DefaultsSuitTinyAndDegenerateInput) {
  for (const Metric metric : kMetrics) {
    for (const std::size_t count : {1U, 2U, 9U, 500U}) {
      for (const std::size_t dimensions : {1U, 3U, 130U}) {
        for (const bool all_alike : {false, true}) {
          const TempFolder folder;
          std::vector<Item> items = planted_items(count, dimensions);
          for (Item& item : items) item.vector = all_alike ? items[0].vector : item.vector;
          const Info info = Store::build(folder / "s", items, {.metric = metric});
          EXPECT_TRUE(std::isfinite(info.quality.variance_explained));
          const Store store = Store::open(folder / "s");
          EXPECT_EQ(store.search(items[0].vector, {.reasons = 3}).size(), std::min<std::size_t>(count, 10));
          EXPECT_TRUE(std::isfinite(store.explain(items[0].id, items.back().id).remainder));
          // Exemplars leave out the query pair and its copies, and under cosine one dimension has only copies.
          const std::size_t found = store.exemplars(items[0].id, items.back().id).size();
          EXPECT_EQ(found, store.exemplars(items[0].id, items.back().id, {.exact = true}).size());
          if (count <= 2 || all_alike) {
            EXPECT_EQ(found, 0);
          } else if (count == 500 && dimensions == 130) {
            EXPECT_EQ(found, 10);
          }
        }
      }
    }
  }
}

TEST(Build, NumbersItemsWithoutIdsAndCountsOn) {
  const TempFolder folder;
  std::vector<Item> items = planted_items(30, 8);
  for (Item& item : items) item.id.clear();
  Store::build(folder / "s", items);
  Store store = Store::open(folder / "s", {.write = true});
  store.remove(std::vector<std::string>{"29"});
  store.write(Batch().put({"3", items[0].vector}));
  Store::retrain(folder / "s");
  EXPECT_THAT(store.add(std::span(items).first(2)).ids, ::testing::ElementsAre("30", "31"));
  store.write(Batch().put({"007", items[0].vector}));
  EXPECT_EQ(store.get("007").value_or(StoredItem{}).id, "007");
  EXPECT_FAILS(store.add(std::span(items).first(1)), kInvalidInput, "has no id");
}

TEST(RealRetraining, KeepsMostNames) {
  std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  items.resize(2000);
  const TempFolder folder;
  Store::build(folder / "s", items);
  const std::size_t named = Store::open(folder / "s", {.write = true}).learn_names({.words = {"definition"}}).size();
  ASSERT_GT(named, 50);
  EXPECT_GT(Store::retrain(folder / "s", {.seed = 1, .skip_naming = true}).named, named * 4 / 5);

  Store::build(folder / "t", items, {.training = {.concepts = 256}});
  std::vector<ConceptName> last;
  for (std::uint32_t k = 236; k < 256; ++k) last.push_back({k, "mine"});
  Store::open(folder / "t", {.write = true}).name(last);
  EXPECT_GE(Store::retrain(folder / "t", {.concepts = 192, .skip_naming = true}).named, 14);
}

TEST(Build, RefusesADictionaryThatDoesNotFit) {
  const TempFolder folder;
  Store::build(folder / "a", planted_items(500, 64), quick_options());
  BuildOptions options{.training = {.dictionary = Store::open(folder / "a").explainer().dictionary()}};
  EXPECT_FAILS(Store::build(folder / "b", planted_items(500, 32), options), kInvalidInput, "the dictionary 64");
  for (float& weight : options.training.dictionary.value().directions) weight = -weight;
  EXPECT_FAILS(Store::build(folder / "b", planted_items(500, 64), options), kInvalidInput, "`accept_poor_fit`");
  options.training.accept_poor_fit = true;
  EXPECT_LT(Store::build(folder / "b", planted_items(500, 64), options).quality.variance_explained, 0.2);
}

TEST(Build, ResumesAfterItsLastFinishedStage) {
  const TempFolder folder;
  const auto items = planted_items(2500, 16);
  Store::build(folder / "whole", items, quick_options());
  const Store whole = Store::open(folder / "whole");
  for (const std::string stage : {"training concepts", "encoding", "finding neighbours", "measuring recall"}) {
    for (const bool same_input : {true, false}) {
      BuildOptions options = quick_options();
      options.progress = at_stage(stage, [] { return false; });
      Source first(items, "one");
      EXPECT_FAILS(Store::build(folder / "s", first, options), kCancelled, stage);
      EXPECT_FALSE(fs::exists(folder / "s"));
      bool trained = false;
      options.progress = at_stage("training concepts", [&] { return trained = true; });
      Source second(items, same_input ? "one" : "another");
      Store::build(folder / "s", second, options);
      EXPECT_EQ(second.taken, same_input ? 0 : items.size());
      EXPECT_EQ(trained, !same_input || stage == "training concepts");
      EXPECT_EQ(Store::open(folder / "s").dictionary(), whole.dictionary());
      EXPECT_EQ(Store::open(folder / "s").neighbour_pairs(), whole.neighbour_pairs());
      EXPECT_THAT(Store::verify(folder / "s"), IsEmpty());
      fs::remove_all(folder / "s");
    }
  }
}

TEST(Build, KeepsToItsThreadBudget) {
  const auto threads = [] { return std::distance(fs::directory_iterator("/proc/self/task"), {}); };
  const TempFolder folder;
  Store::create(folder / "first", 1);  // RocksDB starts its two threads.
  const auto before = threads();
  const compute::ThreadBudget as_on_a_large_machine(16);
  BuildOptions options = quick_options();
  options.threads = 1;
  Store::build(folder / "s", planted_items(3000, 16), options);
  Store::open(folder / "s").search(random_floats(16, 1), {.reasons = 3});
  Store::open(folder / "s", {.threads = 1}).search_batch(random_floats(1600, 1), {.exact = true});
  EXPECT_LE(threads(), before + 1);
}

}  // namespace
}  // namespace whyvec::testing
