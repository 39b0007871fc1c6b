#include <atomic>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "tests/fixtures.h"
#include "tests/model.h"

namespace whyvec::testing {
namespace {

using ::testing::IsEmpty;

class Rebuild : public ::testing::Test {
 protected:
  void SetUp() override {
    backend_.name(std::vector<ConceptName>{{1, "early"}});
    backend_.write(Batch().pair("item-1", "item-2").pair("item-3", "item-599"));
  }

  Store make() {
    Store::build(path_, planted_items(600, 16), quick_options(Metric::kL2));
    return Store::open(path_, {.write = true});
  }

  TempFolder folder_;
  fs::path path_ = folder_ / "s";
  Store backend_ = make();
  std::vector<Item> tonight_ = planted_items(500, 16);
};

TEST_F(Rebuild, KeepsMeaningsAndCarriesWritesOverWhileServing) {
  Store reader = Store::open(path_);
  const std::string dictionary = reader.dictionary();
  std::atomic<std::size_t> queries = 0;
  std::jthread serving([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      reader.refresh();
      EXPECT_EQ(reader.search_id("item-1", {.where = "NOT concept('early')", .dictionary = dictionary}).size(), 10);
      ++queries;
    }
  });
  const auto write = [&] {
    backend_.write(Batch()
                       .put(planted_items(1, 16, 7000)[0])
                       .remove("item-9")
                       .update("item-8", {{"seen", true}})
                       .pair("item-7000", "item-4"));
    backend_.name(std::vector<ConceptName>{{2, "late"}});
    return true;
  };
  const Info info =
      Store::build(path_, tonight_, {.like = path_, .overwrite = true, .progress = at_stage("encoding", write)});
  backend_.write(Batch().remove("item-10"));
  serving.request_stop();
  serving.join();
  reader.refresh();

  EXPECT_GT(queries, 0);
  EXPECT_EQ(info.metric, Metric::kL2);
  EXPECT_EQ(reader.info().items, 499);
  EXPECT_EQ(chosen_names(reader), 2);
  EXPECT_FALSE(reader.get("item-9") || reader.get("item-10") || reader.get("item-599"));
  EXPECT_EQ(reader.list({"seen"}).matches, 1);
  EXPECT_THAT(reader.own_pairs(),
              ::testing::UnorderedElementsAre(IdPair("item-1", "item-2"), IdPair("item-7000", "item-4")));
  EXPECT_THAT(Store::verify(path_), IsEmpty());
}

TEST_F(Rebuild, IsRefusedRatherThanLoseAWrite) {
  const auto write = [&] { return backend_.write(Batch().remove("item-9")).ids.empty(); };
  EXPECT_FAILS(Store::build(path_, tonight_, {.overwrite = true, .progress = at_stage("encoding", write)}), kConflict,
               "not replaced");
  EXPECT_EQ(Store::open(path_).info().items, 599);
  EXPECT_FALSE(fs::exists(path_ / "building"));
}

TEST_F(Rebuild, RetrainingCarriesNamesAndRetiresNumbers) {
  backend_.learn_names({.values = {"topic"}});
  const auto precision = [&] {
    double named = 0;
    double right = 0;
    for (const ConceptSummary& summary : backend_.concepts()) {
      if (summary.origin != NameOrigin::kValues) continue;
      named += static_cast<double>(backend_.list({"concept('" + summary.name + "')"}).matches);
      right += static_cast<double>(
          backend_.list({"concept('" + summary.name + "') AND topic = '" + summary.name + "'"}).matches);
    }
    return right / named;
  };
  const Info before = backend_.info();
  const std::size_t named_before = chosen_names(backend_);
  const double precision_before = precision();
  const Info after = Store::retrain(path_, {.concepts = 128, .active = 6, .rows = 60'000, .seed = 5});
  EXPECT_TRUE(backend_.refresh());
  EXPECT_GT(chosen_names(backend_), named_before * 3 / 4);
  EXPECT_EQ(after.own_pairs, 2);
  EXPECT_GT(precision(), 0.85 * precision_before);
  EXPECT_FAILS(backend_.list({"concept(12)"}), kInvalidFilter,
               "earlier dictionary: the concepts are numbered 96 to 223");
  EXPECT_FAILS(backend_.search_id("item-1", {.dictionary = before.dictionary}), kConflict, after.dictionary);
}

TEST_F(Rebuild, OfAnUpdatedItemKeepsOnlyTheUpdatedFields) {
  for (Item& item : tonight_) item.meta["edition"] = std::int64_t{2};
  std::ranges::reverse(tonight_[8].vector);
  const auto write = [&] {
    return backend_.write(Batch().update("item-8", {{"stock", std::int64_t{0}}}, {"n"})).ids.empty();
  };
  Store::build(path_, tonight_, {.like = path_, .overwrite = true, .progress = at_stage("encoding", write)});
  Item expected = tonight_[8];
  expected.meta["stock"] = std::int64_t{0};
  expected.meta.erase("n");
  EXPECT_EQ(Store::open(path_).at("item-8").meta, expected.meta);
  EXPECT_EQ(Store::open(path_).at("item-8").vector, expected.vector);
}

TEST_F(Rebuild, IsRefusedWhenRepeatedAfterCompactionHasErasedItsJournal) {
  BuildOptions options{.like = path_, .overwrite = true, .progress = at_stage("encoding", [] { return false; })};
  EXPECT_FAILS(Store::build(path_, tonight_, options), kCancelled, "encoding");
  backend_.write(Batch().remove("item-9"));
  backend_.compact();
  options.progress = {};
  EXPECT_FAILS(Store::build(path_, tonight_, options), kConflict, "not replaced");
  EXPECT_FALSE(Store::open(path_).get("item-9"));
}

TEST_F(Rebuild, CarriesWritesFromAnInterruptedAttemptWithAnotherInput) {
  const auto build = [&](const std::string& fingerprint, const Progress& progress) {
    struct Saved final : ItemSource {
      Saved(std::span<const Item> all, std::string name) : rest(all), print(std::move(name)) {}
      bool next(Item& item) override {
        if (rest.empty()) return false;
        item = rest.front();
        rest = rest.subspan(1);
        return true;
      }
      std::string place() const override { return print; }
      std::string fingerprint() const override { return print; }
      std::span<const Item> rest;
      std::string print;
    } items(tonight_, fingerprint);
    Store::build(path_, items, {.like = path_, .overwrite = true, .progress = progress});
  };
  EXPECT_FAILS(build("saved", at_stage("encoding", [] { return false; })), kCancelled, "encoding");
  backend_.write(Batch().remove("item-9"));
  build("saved again", {});
  EXPECT_FALSE(Store::open(path_).get("item-9"));
}

// Each night's input is the store's items with a new "edition". A writer changes the store before, during and between
// the attempts to build it, and the index is sometimes wiped.
class NightlyRebuilds : public ::testing::TestWithParam<unsigned> {
 protected:
  bool write() {
    Store store = Store::open(path_, {.write = true});
    store.write(model_.step(15));
    const std::string name = "name-" + std::to_string(model_.steps());
    if (const auto number = static_cast<std::uint32_t>(random_() % 200); number < 96) {
      store.name(std::vector<ConceptName>{{number, name}});
      names_[number] = name;
    } else if (number < 150) {
      store.define({.name = name, .examples = {"marker"}});
      own_.insert(name);
    }
    return true;
  }

  void wipe_index() {
    for (const fs::path& file : files_under(path_)) {
      if (file.parent_path().filename() == "index" && !file.string().contains("building"))
        write_file(file, std::string(fs::file_size(file), '\0'));
    }
  }

  void check() {
    const Store store = Store::open(path_);
    ASSERT_EQ(model_.difference(store), "");
    std::map<std::uint32_t, std::string> names;
    std::set<std::string> own;
    for (const ConceptSummary& one : store.concepts()) {
      if (one.space == "own") own.insert(one.name);
      if (one.space == "sae" && !one.name.empty() && one.origin == NameOrigin::kUser) names[one.number] = one.name;
    }
    EXPECT_EQ(names, names_);
    EXPECT_EQ(own, own_);
    EXPECT_THAT(Store::verify(path_), IsEmpty());
  }

  TempFolder folder_;
  fs::path path_ = folder_ / "s";
  std::mt19937 random_{GetParam()};
  Model model_{GetParam(), 300};
  std::map<std::uint32_t, std::string> names_;
  std::set<std::string> own_;
};

TEST_P(NightlyRebuilds, LoseNoWrite) {
  constexpr std::array kStages = {"encoding", "finding neighbours", "measuring recall"};
  model_.step(400);
  Store::build(path_, model_.items(), quick_options());
  Batch pairs;
  for (const auto& [a, b] : model_.own_pairs()) pairs.pair(a, b);
  Store::open(path_, {.write = true}).write(pairs);
  for (std::int64_t night = 0; night < 6; ++night) {
    write();
    model_.set_everywhere("edition", night);
    const std::vector<Item> input = model_.items();
    const auto attempt = [&](bool finishes) {
      if (random_() % 3 == 0) wipe_index();
      const auto act = [&] { return (random_() % 4 == 0 || write()) && finishes; };
      Store::build(path_, input,
                   {.like = path_, .overwrite = true, .progress = at_stage(kStages[random_() % kStages.size()], act)});
    };
    for (auto interruptions = random_() % 3; interruptions > 0; --interruptions) {
      EXPECT_FAILS(attempt(false), kCancelled, "cancelled");
      write();
    }
    attempt(true);
    ASSERT_NO_FATAL_FAILURE(check()) << "night " << night;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, NightlyRebuilds, ::testing::Values(1U, 2U, 3U));

}  // namespace
}  // namespace whyvec::testing
