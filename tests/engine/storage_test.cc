// What a store takes on disk, and vectors in float16.
#include <cmath>

#include "tests/fixtures.h"
#include "whyvec/json.h"

namespace whyvec::testing {
namespace {

std::size_t copies_of(const fs::path& store, std::span<const float> vector) {
  const std::string_view wanted(reinterpret_cast<const char*>(vector.data()), vector.size_bytes());
  std::size_t count = 0;
  for (const fs::path& file : files_under(store)) {
    const std::string bytes = read_file(file);
    for (std::size_t at = 0; (at = bytes.find(wanted, at)) != std::string::npos; ++at) ++count;
  }
  return count;
}

std::uintmax_t size_of(const fs::path& store) {
  std::uintmax_t bytes = 0;
  for (const fs::path& file : files_under(store)) bytes += fs::file_size(file);
  return bytes;
}

TEST(Disk, HoldsAVectorOnceAfterABuildAMergeAndABackup) {
  const TempFolder folder;
  const std::vector<Item> built = planted_items(1500, 64);
  const std::vector<Item> added = planted_items(400, 64, 5000);
  Store::build(folder / "s", built, quick_options());
  EXPECT_EQ(copies_of(folder / "s", built[700].vector), 1);
  Store::open(folder / "s", {.write = true}).write(Batch().remove(built[3].id));
  Store::open(folder / "s", {.write = true}).add(added);
  Store::backup(folder / "s", folder / "copy");
  for (const char* name : {"s", "copy"}) {
    EXPECT_EQ(copies_of(folder / name, built[700].vector), 1);
    EXPECT_EQ(copies_of(folder / name, added[200].vector), 1);
    EXPECT_EQ(copies_of(folder / name, built[3].vector), 0);
  }
}

// The same directions are stored twice: in float16, and at a length that needs float32. Cosine does not see the length.
TEST(Float16, TakesHalfTheRoomAndGivesTheSameAnswers) {
  constexpr std::size_t kItems = 300;
  constexpr std::size_t kDimensions = 64;
  const TempFolder folder;
  std::map<std::string, std::string> answers;
  std::map<std::string, std::uintmax_t> sizes;
  for (const auto& [name, factor] : {std::pair("half", 0x1p-7F), {"whole", 0x1p+20F}}) {
    std::vector<Item> items = planted_items(kItems + 5, kDimensions);
    for (Item& item : items) {
      for (float& value : item.vector) value = std::round(value * 128) * factor;
    }
    Store::build(folder / name, std::span(items).first(kItems), quick_options());
    sizes[name] = size_of(folder / name);
    Store store = Store::open(folder / name, {.write = true});
    store.add(std::span(items).last(5));
    store.write(Batch().update("item-2", {{"price", 1.5}}).put({"odd", random_floats(kDimensions, 1)}));
    store.define({"mine", {"item-1", "item-3"}});
    std::string& all = answers[name];
    for (const std::size_t i : {2U, 7U, 303U}) {
      const std::string& id = items[i].id;
      EXPECT_EQ(store.at(id).vector, items[i].vector);
      all += to_json(store.search_id(id, {.reasons = 2, .diverse = 0.5}), 0) + to_json(store.explain(id, "item-9")) +
             to_json(store.search_id(id, {.where = "concept('own:mine')", .exact = true}), 0) +
             to_json(store.exemplars(id, "item-9")) + to_json(store.exemplars(id, "item-9", {.anchor = true}));
    }
    all += to_json(store.explain_group("sale")) + std::to_string(store.duplicates().size());
    store.compact();
    EXPECT_EQ(store.at("odd").vector, random_floats(kDimensions, 1));
    EXPECT_THAT(Store::verify(folder / name), ::testing::IsEmpty());
  }
  EXPECT_EQ(answers["half"], answers["whole"]);
  EXPECT_NEAR(static_cast<double>(sizes["whole"] - sizes["half"]), 2.0 * kItems * kDimensions, 1000);
}

}  // namespace
}  // namespace whyvec::testing
