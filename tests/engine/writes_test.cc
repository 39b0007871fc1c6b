#include <atomic>
#include <thread>

#include "engine/loading.h"
#include "tests/fixtures.h"
#include "tests/model.h"
#include "tests/oracle.h"

namespace whyvec::testing {
namespace {

using ::testing::IsEmpty;

void expect_like(const Model& model, const Store& store) {
  ASSERT_EQ(model.difference(store), "");
  const std::vector<Item> items = model.items();
  const Item& query = items[model.steps() % items.size()];
  const auto truth = oracle::search(items, Metric::kCosine, query.vector,
                                    [](const Item& item) { return item.meta.contains("colour"); });
  if (truth.empty()) return;
  EXPECT_EQ(oracle::recall(store.search(query.vector, {.where = "colour IS NOT NULL", .exact = true}), truth, 10), 1);
  EXPECT_EQ(store.search(query.vector, {.k = 1})[0].id, query.id);
  if (store.dictionary().empty()) return;
  EXPECT_EQ(store.explain_group("").items, items.size());
  for (const Exemplar& e : store.exemplars(items[0].id, items[1].id)) EXPECT_TRUE(store.get(e.a) && store.get(e.b));
}

TEST(Writes, MatchAModelThroughMergesAndReopenings) {
  for (const unsigned seed : {1U, 2U}) {
    const TempFolder folder;
    const fs::path path = folder / "s";
    Model model(seed, seed == 1 ? 150 : 12'000);
    std::optional<Store> writer = Store::create(path, Model::kDimensions);
    Store reader = Store::open(path);
    std::mt19937 random(seed);
    for (std::size_t step = 0; step < 120; ++step) {
      writer->write(model.step(random() % 8 == 0 ? 1500 : random() % 40));
      const auto event = random() % 20;
      if (step == 10 || step == 70) Store::retrain(path, {.concepts = 32, .active = 4, .rows = 5000});
      if (event == 0) writer->compact();
      if (event == 1) writer->settle();
      if (event == 2) {
        writer.reset();
        writer = Store::open(path, {.write = true});
      }
      if (event < 5) {
        ASSERT_THAT(Store::verify(path), IsEmpty());
      }
      if (event % 2 == 0) reader.refresh();
      ASSERT_NO_FATAL_FAILURE(expect_like(model, event % 2 == 0 ? reader : *writer)) << "step " << step;
    }
  }
}

TEST(Writes, ThatWaitShareACommitAndFailAlone) {
  const TempFolder folder;
  Store::build(folder / "s", planted_items(300, 16), quick_options());
  Store store = Store::open(folder / "s", {.write = true});
  const std::vector<Item> items = planted_items(8, 16, 1000);
  std::atomic<std::size_t> reported = 0;
  const Progress counting = [&](auto...) { return ++reported > 0; };
  std::vector<std::jthread> waiting;
  const auto line_up = [&] {
    for (const Item& item : items)
      waiting.emplace_back([&] { EXPECT_EQ(store.write(Batch().put(item), counting).ids, std::vector{item.id}); });
    waiting.emplace_back([&] {
      EXPECT_THAT(store.write(Batch().update("item-6", {{"price", std::string("low")}})).mixed_fields,
                  ::testing::ElementsAre("price"));
    });
    waiting.emplace_back([&] { EXPECT_THAT(store.write(Batch().remove("none")).mixed_fields, IsEmpty()); });
    waiting.emplace_back([&] { EXPECT_FAILS(store.write(Batch().put({"bad", {1}})), kInvalidInput, "dimensions"); });
    waiting.emplace_back([&] { EXPECT_EQ(store.write(Batch().remove("item-5").remove("none")).removed, 1); });
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    return true;
  };
  store.write(Batch().put(planted_items(1, 16, 2000)[0]), at_stage("encoding", line_up));
  waiting.clear();
  EXPECT_EQ(reported, 0);  // Only a write that is committed alone reports its progress.
  EXPECT_EQ(store.info().items, 308);
  EXPECT_THAT(Store::verify(folder / "s"), IsEmpty());
}

TEST(Writes, AnEmptyStoreSearchesExactlyAndSaysWhatToDo) {
  const TempFolder folder;
  Store store = Store::create(folder / "s", 16);
  const auto items = planted_items(300, 16);
  EXPECT_TRUE(store.search(items[0].vector).empty());
  EXPECT_FAILS(Store::retrain(folder / "s"), kInvalidArgument, "no items");
  store.add(items);
  EXPECT_EQ(store.search(items[0].vector).plan.strategy, Plan::Strategy::kExact);
  EXPECT_FAILS(store.list({"concept(1)"}), kInvalidFilter, "retrain");
  EXPECT_FAILS(store.explain("item-0", "item-1"), kInvalidArgument, "retrain");
  EXPECT_FAILS(store.search(items[0].vector, {.reasons = 1}), kInvalidArgument, "retrain");
  EXPECT_GT(Store::retrain(folder / "s").pairs, 700);
}

TEST(Writes, CellsFollowAHundredfoldGrowth) {
  const TempFolder folder;
  const auto items = planted_items(30'000, 16);
  Store::build(folder / "s", std::span(items).first(300));
  Store store = Store::open(folder / "s", {.write = true});
  for (std::size_t i = 300; i < items.size(); i += 150) store.add(std::span(items).subspan(i, 150));
  store.settle();
  EXPECT_GT(store.info().cells, 400);
  double recall = 0;
  for (const Item& query : planted_items(400, 16, 90'000)) {
    const SearchResult found = store.search(query.vector);
    EXPECT_LT(found.plan.rows_scanned, 10'000);
    recall += oracle::recall(
                  found, oracle::search(items, Metric::kCosine, query.vector, [](const Item&) { return true; }), 10) /
              400;
  }
  EXPECT_GE(recall, 0.95);
}

TEST(Writes, AMergeOfSimilarItemsKeepsTheCellsAndTheirCalibration) {
  const TempFolder folder;
  const auto items = planted_items(14'000, 16);
  Store::build(folder / "s", std::span(items).first(11'000), quick_options());
  const auto read = [&] { return engine::read_store(storage::StoreFolder(folder / "s"), compute::Job(1)).snapshot; };
  const auto before = read();
  Store store = Store::open(folder / "s", {.write = true});
  store.add(std::span(items).subspan(11'000));
  store.settle();
  const auto after = read();
  ASSERT_EQ(after->segments.size(), 1);
  EXPECT_TRUE(*after->cells == *before->cells);
  EXPECT_EQ(after->stop_rule.with_pairs.unfiltered.weights, before->stop_rule.with_pairs.unfiltered.weights);
  double recall = 0;
  for (const Item& query : planted_items(400, 16, 90'000))
    recall +=
        oracle::recall(store.search(query.vector),
                       oracle::search(items, Metric::kCosine, query.vector, [](const Item&) { return true; }), 10);
  EXPECT_GE(recall / 400, 0.95);
}

class BuiltStore : public ::testing::Test {
 protected:
  Store make() {
    Store::build(path_, planted_items(2000, 32), quick_options());
    return Store::open(path_, {.write = true});
  }

  TempFolder folder_;
  fs::path path_ = folder_ / "s";
  Store store_ = make();
};

TEST_F(BuiltStore, ABatchIsAllOrNothing) {
  const Store before = store_.snapshot();
  EXPECT_FAILS(store_.write(Batch().remove("item-1").update("item-1", {})), kNotFound, "change 1");
  EXPECT_FAILS(store_.write(Batch().remove("item-1").update("nobody", {})), kNotFound, "nobody");
  EXPECT_FAILS(store_.write(Batch().remove("item-1").pair("item-2", "item-2")), kInvalidInput, "itself");
  EXPECT_FAILS(store_.add(planted_items(5, 32, 5000), [](auto...) { return false; }), kCancelled, "cancelled");
  EXPECT_EQ(store_.info().items, 2000);
  store_.write(Batch().remove("item-1").update("item-2", {{"COLOUR", std::string("mauve")}}));
  EXPECT_EQ(store_.list({"colour = 'mauve'"}).matches, 1);
  EXPECT_TRUE(before.get("item-1") && !store_.get("item-1"));
}

TEST_F(BuiltStore, PairsFollowTheirItems) {
  const auto pairs_of = [&](const std::string& id) {
    std::set<IdPair> pairs;
    for (const IdPair& pair : store_.neighbour_pairs()) {
      if (pair.first == id || pair.second == id) pairs.insert(pair);
    }
    return pairs;
  };
  const auto before = pairs_of("item-5");
  store_.write(Batch().update("item-5", {{"x", true}}));
  EXPECT_EQ(pairs_of("item-5"), before);
  store_.write(Batch().put({"item-5", planted_items(1, 32, 9000)[0].vector}));
  EXPECT_EQ(pairs_of("item-5").size(), 5);
  EXPECT_NE(pairs_of("item-5"), before);
  store_.write(
      Batch().update("item-7", {{"chosen", true}}).update("item-8", {{"chosen", true}}).pair("item-8", "item-7"));
  EXPECT_EQ(store_.exemplars("item-1", "item-2", {.where = "chosen"}).at(0).a, "item-8");
}

TEST_F(BuiltStore, InfoShowsDrift) {
  store_.add(planted_items(200, 32, 5000));
  EXPECT_FALSE(store_.info().drift.worse);
  store_.add(planted_items(200, 32, 6000, 2));
  EXPECT_TRUE(store_.info().drift.worse);
  EXPECT_EQ(Store::retrain(path_).drift.items, 0);
}

TEST_F(BuiltStore, OneWriterAndReadersThatWriteNothing) {
  EXPECT_FAILS(Store::open(path_, {.write = true}), kBusy, "has a writer");
  store_.write(Batch().remove("item-1"));
  const auto state = [&] {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& entry : fs::recursive_directory_iterator(path_)) times[entry.path()] = entry.last_write_time();
    return times;
  };
  const auto before = state();
  Store reader = Store::open(path_);
  EXPECT_FALSE(reader.get("item-1"));
  EXPECT_FALSE(reader.refresh());
  EXPECT_FAILS(reader.write(Batch().remove("item-2")), kInvalidArgument, "open for reading");
  EXPECT_EQ(state(), before);
  store_.add(planted_items(1, 32, 5000));
  EXPECT_FALSE(reader.get("item-5000"));
  EXPECT_TRUE(reader.refresh());
  EXPECT_EQ(reader.search(planted_items(1, 32, 5000)[0].vector)[0].id, "item-5000");
}

// Each batch moves two items to one new value, so a reader that saw half a batch would find them apart.
TEST_F(BuiltStore, MixedLoadNeverShowsHalfABatch) {
  const auto items = planted_items(6000, 32, 10'000);
  store_.write(Batch().update("item-1", {{"round", std::int64_t{0}}}).update("item-2", {{"round", std::int64_t{0}}}));
  Store follower = Store::open(path_, {.threads = 1});
  const auto check = [&](const Store& store) {
    const SearchResult both = store.search(items[0].vector, {.where = "round >= 0", .reasons = 1});
    ASSERT_EQ(both.size(), 2);
    EXPECT_EQ(both[0].meta.at("round"), both[1].meta.at("round"));
    EXPECT_EQ(store.search(items[1].vector, {.where = "concept(3) > p10 OR sale"}).size(), 10);
    EXPECT_EQ(store.exemplars("item-1", "item-2").size(), 10);
  };
  std::vector<std::jthread> readers;
  readers.emplace_back([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) check(store_);
  });
  readers.emplace_back([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); follower.refresh()) check(follower);
  });
  readers.emplace_back([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) check(Store::open(path_, {.threads = 1}));
  });
  const auto write = [&](std::size_t half) {
    for (std::size_t i = half * 3000; i < (half + 1) * 3000; i += 50) {
      const Metadata round = {{"round", static_cast<std::int64_t>(i)}};
      Batch batch;
      for (const Item& item : std::span(items).subspan(i, 50)) batch.put(item);
      store_.write(batch.update("item-1", round).update("item-2", round).remove(items[i].id));
    }
  };
  std::jthread other_writer(write, 1);
  write(0);
  other_writer.join();
  readers.clear();
  EXPECT_EQ(store_.info().items, 2000 + 6000 - 120);
}

}  // namespace
}  // namespace whyvec::testing
