
#include <format>

#include "tests/query/planted_store.h"
#include "whyvec/ingest.h"

namespace whyvec::testing {
namespace {

std::uint32_t third_of(const Item& item) {
  return static_cast<std::uint32_t>(std::get<std::int64_t>(item.meta.at("n")) % 3);
}
GivenCode code_for(const Item& item) { return {"third", 7, {third_of(item)}, {0.5F}}; }

class GivenSpaces : public ::testing::Test {
 protected:
  void SetUp() override {
    CodesById codes;
    for (const Item& item : planted.items) codes[item.id] = {code_for(item)};
    planted.store.give({&space, 1}, codes);
  }

  void expect_thirds(const Store& store) const {
    for (const ConceptName& name : space.names) {
      std::vector<std::string> expected;
      for (const Item& item : planted.items) {
        if (third_of(item) == name.number) expected.push_back(item.id);
      }
      const SearchResult found =
          store.search(planted.items[0].vector, {.k = 999, .where = std::format("concept('third:{}')", name.name)});
      EXPECT_THAT(ids_of(found), ::testing::UnorderedElementsAreArray(expected));
    }
  }

  PlantedStore planted{400};
  GivenSpace space{"third", 7, 3, {{0, "none"}, {1, "2"}, {2, "two"}}, random_floats(120, 1), random_floats(40, 2),
                   "bytes"};
};

TEST_F(GivenSpaces, CodesStayWithTheirItems) {
  const fs::path path = planted.folder / "s";
  expect_thirds(planted.store);
  Item fresh = planted_items(1, 40, 1000)[0];
  fresh.codes = {code_for(fresh)};
  planted.items.push_back(fresh);
  planted.store.write(Batch().put(fresh).update("item-3", {{"price", 1.0}}).put({"item-4", planted.items[4].vector}));
  expect_thirds(Store::open(path));
  EXPECT_EQ(planted.store.get("item-3").value_or(StoredItem{}).other_concepts.at(0).name, "third:none");

  Store::retrain(path, quick_options().training);
  Store::backup(path, planted.folder / "copy");
  export_store(Store::open(planted.folder / "copy"), planted.folder / "export");
  build_from_files(planted.folder / "again", {planted.folder / "export"});
  expect_thirds(Store::open(planted.folder / "again"));
  EXPECT_EQ(Store::open(planted.folder / "again").given_spaces().at(0).model, "bytes");
  EXPECT_THAT(Store::verify(path), ::testing::IsEmpty());
}

TEST_F(GivenSpaces, CodesGoWithAnotherPhotoOrVector) {
  planted.store.write(Batch().update("item-3", {{"photo_path", "new.jpg"}}).put({"item-4", planted.items[5].vector}));
  for (const char* id : {"item-3", "item-4"})
    EXPECT_EQ(planted.store
                  .list({std::format(
                      "id = '{}' AND NOT (concept('third:none') OR concept('third:2') OR concept('third:two'))", id)})
                  .matches,
              1);
}

TEST_F(GivenSpaces, ReasonsMatchTheOracle) {
  const Dictionary dictionary{.dimensions = 40, .input_length = 1, .directions = space.directions, .bias = space.bias};
  const oracle::Sparse expected = oracle::importances(dictionary, Metric::kCosine, planted.items[1].vector, {{1, 0.5}},
                                                      planted.items[2].vector, {{2, 0.5}});
  const Explanation found = planted.store.explain("item-1", "item-2", kAll, "third");
  ASSERT_EQ(found.reasons.size(), 2);
  for (const Reason& reason : found.reasons) EXPECT_NEAR(reason.importance, expected.at(reason.number), 1e-5);
  EXPECT_NE(planted.store.search_id("item-1", {.boost = {{"third:two", 3}}})[0].score,
            planted.store.search_id("item-1")[0].score);
  EXPECT_FAILS(planted.store.search_id("item-1", {.without = {"third:two"}}), kInvalidArgument, "filter by it");
}

TEST_F(GivenSpaces, OldCodesAndBadOnesCountForNothing) {
  EXPECT_FAILS(planted.store.list({"concept('two')"}), kInvalidFilter, "did you mean 'third:two'");
  EXPECT_FAILS(planted.store.give({}, {{"item-1", {{"third", 7, {2, 1}, {1, 1}}}}}), kInvalidInput, "rising");
  EXPECT_FAILS(planted.store.give(std::array{GivenSpace{"geo", 1, 1}}, {}), kInvalidInput, "none of sae");
  expect_thirds(planted.store);
  ++space.version;
  planted.store.give({&space, 1}, {});
  EXPECT_EQ(planted.store.list({"concept('third:two')"}).matches, 0);
  planted.store.give({}, {}, std::array{std::string("third")});
  EXPECT_FAILS(planted.store.list({"concept('third:two')"}), kInvalidFilter, "no concept is named");
}

}  // namespace
}  // namespace whyvec::testing
