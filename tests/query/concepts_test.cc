
#include <algorithm>
#include <format>
#include <random>

#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

TEST(Concepts, ListingsMatchTheCodes) {
  const PlantedStore planted(1000);
  for (const ConceptSummary& summary : planted.store.concepts()) {
    std::multimap<double, std::string, std::greater<>> members;
    std::map<std::uint32_t, std::size_t> together;
    double sum = 0;
    for (const Item& item : planted.items) {
      const double activation = planted.activation(item, summary.number);
      if (activation == 0) continue;
      EXPECT_NEAR(activation, oracle::encode(planted.dictionary, item.vector).at(summary.number), 1e-5);
      members.emplace(activation, item.id);
      sum += activation;
      for (const auto& [k, value] : planted.codes.at(item.id)) ++together[k];
    }
    ASSERT_EQ(summary.items, members.size());
    if (members.empty()) continue;
    EXPECT_NEAR(summary.mean_activation, sum / static_cast<double>(members.size()), 1e-6);
    const ConceptDetail detail = planted.store.inspect(std::to_string(summary.number), 3).at(0);
    EXPECT_EQ(detail.strongest.at(0).id, members.begin()->second);
    EXPECT_EQ(detail.largest, members.begin()->first);
    std::vector<std::size_t> steps(24);
    for (const auto& [activation, id] : members)
      ++steps[std::min<std::size_t>(23,
                                    static_cast<std::size_t>(static_cast<float>(activation) / detail.largest * 24))];
    EXPECT_EQ(detail.histogram, steps);
    for (const auto& companion : detail.co_occurring) EXPECT_EQ(companion.items, together.at(companion.number));
  }
}

TEST(Concepts, NamesAreCheckedKeptAndNeverInvented) {
  PlantedStore planted(3000);
  planted.store.name(std::vector<ConceptName>{{4, "mine"}});
  EXPECT_FAILS(planted.store.name(std::vector<ConceptName>{{5, "fine"}, {6, "123"}}), kInvalidArgument,
               "not all digits");
  EXPECT_EQ(chosen_names(planted.store), 1);
  EXPECT_THAT(planted.store.learn_names({.values = {"colour", "sale", "sizes", "family"}}), ::testing::IsEmpty());
  EXPECT_GT(planted.store.learn_names({.values = {"topic"}}).size(), 50);
  EXPECT_EQ(Store::open(planted.folder / "s").concepts()[4].name, "mine");
  planted.store.name(std::vector<ConceptName>{{4, ""}});
  EXPECT_FAILS(planted.store.inspect("mine"), kInvalidArgument, "no concept is named 'mine'");
}

// Names are learned from four fifths of the items, and judged on the others, which the store gets without labels.
TEST(RealConcepts, LearnedNamesBeatChanceAndTheirThresholdsHelp) {
  std::vector<Item> items = real_items();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  std::ranges::shuffle(items, std::mt19937(1));
  const TempFolder folder;
  const auto held_out = std::span(items).first(items.size() / 5);
  Store::build(folder / "s", std::span(items).subspan(held_out.size()),
               {.pairs = 0, .training = {.skip_naming = true}});
  Store store = Store::open(folder / "s", {.write = true});
  store.learn_names({.values = {"kind"}});
  for (Item& item : held_out) item.meta = {{"truth", item.meta.at("kind")}};
  store.add(held_out);
  for (const char* kind : {"animal", "food", "plant", "person"}) {
    const auto count = [&](const std::string& where) {
      return static_cast<double>(store.list({"truth IS NOT NULL AND " + where}).matches);
    };
    const double right = count(std::format("concept('{0}') AND truth = '{0}'", kind));
    const double precision = right / count(std::format("concept('{}')", kind));
    EXPECT_GT(precision, 2 * count(std::format("truth = '{}'", kind)) / static_cast<double>(held_out.size())) << kind;
    EXPECT_GT(precision, count(std::format("concept('{0}') > 0 AND truth = '{0}'", kind)) /
                             count(std::format("concept('{}') > 0", kind)));
    EXPECT_GT(right / count(std::format("truth = '{}'", kind)), 0.65) << kind;
  }
}

}  // namespace
}  // namespace whyvec::testing
