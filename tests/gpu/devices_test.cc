// One suite for every device. whyvec_device_tests runs it on the CPU and on a GPU, whyvec_emulated_tests on the
// emulator.

#include "engine/devices.h"

#include <cstdlib>
#include <format>
#include <random>
#include <set>
#include <thread>

#include "bench/programs/matrix_file.h"
#include "compute/random.h"
#include "concepts/batches.h"
#include "concepts/training/training.h"
#include "tests/gpu/batches.h"
#include "tests/planted_world.h"
#include "tests/query/planted_store.h"

namespace whyvec::testing {
namespace {

class OnDevice : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    try {
      job = compute::Job(0, {}, engine::gpu_for(GetParam()));
    } catch (const Error& error) {
      ASSERT_EQ(std::getenv("WHYVEC_NEEDS_GPU"), nullptr) << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  static Store open(const fs::path& path, bool write = false) {
    return Store::open(path, {.write = write, .device = GetParam()});
  }

  compute::Job job;
};

INSTANTIATE_TEST_SUITE_P(Devices, OnDevice, ::testing::Values(Device::kCpu, Device::kCuda),
                         [](const auto& device) { return device.param == Device::kCpu ? "cpu" : "cuda"; });

// Against single exact searches, which other tests hold against the oracle.
double recall_of(const Store& store, const Item& query, const SearchResult& found, const SearchOptions& asked) {
  const SearchResult all = store.search(query.vector, {.k = kMaxK, .where = asked.where, .exact = true});
  std::map<std::string, float> scores;
  for (const Hit& hit : all) scores[hit.id] = hit.score;
  EXPECT_EQ(found.size(), std::min(asked.k, all.size())) << asked.where;
  EXPECT_TRUE(std::ranges::is_sorted(found, std::greater{}, &Hit::score));
  double good = 0;
  for (const Hit& hit : found) {
    EXPECT_TRUE(scores.contains(hit.id) && scores[hit.id] == hit.score) << asked.where;
    good += hit.score >= all[found.size() - 1].score ? 1 : 0;
  }
  return found.empty() ? 1 : good / static_cast<double>(found.size());
}

TEST_P(OnDevice, PlacesAreSearchedAndLocatedAsByExactScores) {
  const TempFolder folder;
  Store::build(folder / "s", planted_world(3000), quick_options());
  Store::open(folder / "s", {.write = true}).fit_geo({.vocabulary = planted_words(), .steps = 60});
  const Geo geo = open(folder / "s").geo();
  std::vector<Area> areas;
  for (const Location place : random_places(20, 3)) areas.push_back({place});
  for (const char* filter : {"", "near(0, 180, 5000) AND NOT concept('geo:reef')", "box(0, 170, 10, -170)"}) {
    const auto found = geo.search_batch(areas, {.k = 5, .where = filter});
    std::size_t same = 0;
    for (std::size_t i = 0; i < areas.size(); ++i)
      same += ids_of(found[i]) == ids_of(geo.search(areas[i], {.k = 5, .where = filter, .exact = true})) ? 1 : 0;
    EXPECT_GE(same, 17) << filter;
  }
  const Gallery gallery = geo.gallery(random_places(9000, 4));
  const std::vector<float> queries = joined(planted_world(20, 50'000));
  const auto exact = geo.locate_batch(queries, {.within = 0, .exact = true, .gallery = gallery});
  const auto found = geo.locate_batch(queries, {.within = 0, .gallery = gallery});
  for (std::size_t i = 0; i < exact.size(); ++i)
    EXPECT_NEAR(found[i].places[0].probability / exact[i].places[0].probability, 1, 0.1);
}

TEST_P(OnDevice, BatchesHonourEachQuerysFilterAndReachTheTarget) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(8000, metric);
    const Store store = open(planted.folder / "s");
    const auto queries = planted_items(110, 40, 50'000);
    const auto filters = varied_filters(queries.size());
    const auto found = store.search_batch(joined(queries), {}, filters);
    const auto exact = store.search_batch(joined(queries), {.where = "n != 7", .exact = true}, filters);
    double recall = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      recall += recall_of(store, queries[i], found[i], {.where = filters[i]});
      const std::string both = "n != 7" + (filters[i].empty() ? "" : " AND (" + filters[i] + ")");
      EXPECT_EQ(ids_of(exact[i]), ids_of(store.search(queries[i].vector, {.where = both, .exact = true}))) << both;
    }
    EXPECT_GE(recall / 110, 0.95);
  }
}

TEST_P(OnDevice, BatchesTakeEveryOptionAndAnyK) {
  const PlantedStore planted(4000, Metric::kL2, 150);
  const Store store = open(planted.folder / "s");
  const auto queries = planted_items(6, 150, 50'000);
  for (const std::string where : {"", "n > 100"}) {
    for (const std::size_t k : {std::size_t{0}, std::size_t{1}, std::size_t{700}, std::size_t{2500}, kMaxK}) {
      const SearchOptions options{.k = k, .where = where, .recall = 0.99};
      const auto found = store.search_batch(joined(queries), options);
      double recall = 0;
      for (std::size_t i = 0; i < queries.size(); ++i) recall += recall_of(store, queries[i], found[i], options);
      EXPECT_GE(recall / 6, 0.99) << k << where;
    }
    const SearchOptions options{.k = 30,
                                .where = where,
                                .reasons = kAll,
                                .boost = {{"3", 2}},
                                .without = {"4"},
                                .distinct = "topic",
                                .exact = true};
    const auto found = store.search_batch(joined(queries), options);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const SearchResult single = store.search(queries[i].vector, options);
      ASSERT_EQ(ids_of(found[i]), ids_of(single));
      for (std::size_t j = 0; j < single.size(); ++j)
        expect_same_reasons(found[i][j].reasons, single[j].reasons, single[j].score);
    }
  }
  EXPECT_TRUE(store.search_batch({}).empty());
  const std::vector<std::string> filters = {"", "", "", "prise < 3", "", ""};
  EXPECT_FAILS(store.search_batch(joined(queries), {}, filters), kInvalidFilter, "query 3: filter, column 1");
  EXPECT_FAILS(store.search_batch(queries[0].vector, {}, filters), kInvalidArgument, "6 filters for 1 queries");
}

TEST_P(OnDevice, TiesGoByIdAndFarClustersLoseNothing) {
  const TempFolder folder;
  std::vector<Item> items = planted_items(6000, 24);
  for (std::size_t i = 0; i < 3000; ++i) items[i].vector = items[0].vector;  // More than a query has room for at first.
  for (std::size_t i = 4500; i < 6000; ++i) items[i].vector[0] += 1e4F;      // Past what float16 tells apart.
  BuildOptions options = quick_options(Metric::kL2);
  options.device = GetParam();
  Store::build(folder / "s", items, options);
  const Store store = open(folder / "s");
  std::vector<Item> queries(items.end() - 20, items.end());
  queries.push_back(items[0]);
  for (const std::string where : {"", "n > 3"}) {
    const auto found = store.search_batch(joined(queries), {.where = where});
    double recall = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) recall += recall_of(store, queries[i], found[i], {.where = where});
    EXPECT_GE(recall / 21, 0.95);
    EXPECT_EQ(ids_of(found.back()), ids_of(store.search(items[0].vector, {.where = where, .exact = true})));
  }
}

TEST_P(OnDevice, ExplanationsMatchTheOracle) {
  for (const Metric metric : kMetrics) {
    const PlantedStore planted(500, metric);
    std::vector<IdPair> pairs;
    pairs.reserve(100);
    for (std::size_t i = 0; i < 100; ++i) pairs.emplace_back(planted.items[i].id, planted.items[3 * i].id);
    const Store store = open(planted.folder / "s");
    const auto found = store.explain_batch(pairs, kAll);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const oracle::Sparse expected = planted.importances(planted.items[i], planted.items[3 * i]);
      const Explanation single = store.explain(pairs[i].first, pairs[i].second, kAll);
      const double tolerance = 2e-5 * (1 + std::abs(single.score));
      for (const Reason& r : found[i].reasons) EXPECT_NEAR(r.importance, expected.at(r.number), 5 * tolerance);
      expect_same_reasons(found[i].reasons, single.reasons, 5 * single.score);
      EXPECT_NEAR(found[i].score, single.score, tolerance);
      EXPECT_NEAR(found[i].baseline, single.baseline, 5 * tolerance);
    }
  }
}

TEST_P(OnDevice, EncodesEveryKindOfDictionaryAsTheOracleDoes) {
  constexpr std::size_t kWidth = 37;
  constexpr std::size_t kConcepts = 300;
  const Dictionary open_ended{.dimensions = kWidth,
                              .encoder = random_floats(kConcepts * kWidth, 1),
                              .encoder_bias = random_floats(kConcepts, 2),
                              .directions = random_floats(kConcepts * kWidth, 3),
                              .bias = random_floats(kWidth, 4)};
  std::vector<Dictionary> kinds(4, open_ended);
  kinds[1].active = 40;
  kinds[1].input_length = 3;
  kinds[2].active = 6;
  kinds[2].grouped = true;
  kinds[3].threshold.assign(kConcepts, 2);
  kinds[3].gain.assign(kConcepts, 0.5F);
  kinds[3].shift = random_floats(kConcepts, 5);
  const auto items = planted_items(50, kWidth);
  for (const Dictionary& dictionary : kinds) {
    std::vector<compute::SparseVector> codes(items.size());
    concepts::encode_each(
        concepts::Autoencoder(dictionary), [&](std::size_t i) { return std::span(items[i].vector); }, codes, job);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const oracle::Sparse expected = oracle::encode(dictionary, items[i].vector);
      ASSERT_EQ(codes[i].size(), expected.size());
      EXPECT_TRUE(std::ranges::is_sorted(codes[i].numbers));
      for (std::size_t j = 0; j < expected.size(); ++j)
        EXPECT_NEAR(codes[i].values[j], expected.at(codes[i].numbers[j]), 1e-4);
    }
  }
}

TEST_P(OnDevice, BuildsAStoreAsGoodAsTheCpusAndKeepsItCurrent) {
  for (const Metric metric : kMetrics) {
    const TempFolder folder;
    const auto items = planted_items(4400, 40);
    const auto first = std::span(items).first(4000);
    BuildOptions options = quick_options(metric);
    const Info usual = Store::build(folder / "cpu", first, options);
    options.device = GetParam();
    const Info built = Store::build(folder / "s", first, options);
    EXPECT_NEAR(built.quality.variance_explained, usual.quality.variance_explained, 0.02);
    EXPECT_GE(built.quality.filtered_recall, 0.95);

    Store store = open(folder / "s", true);
    store.search_batch(joined(first.first(2)));
    store.add(std::span(items).last(400));
    store.remove(std::vector<std::string>{"item-0"});
    for (const std::string where : {"", "n >= 0"}) {
      const auto found = store.search_batch(joined(std::vector{items[0], items[4399]}), {.k = 200, .where = where});
      EXPECT_THAT(ids_of(found[0]), ::testing::Not(::testing::Contains("item-0")));
      EXPECT_THAT(ids_of(found[1]), ::testing::Contains("item-4399"));
    }
    store.settle();
    EXPECT_THAT(Store::verify(folder / "s"), ::testing::IsEmpty());

    std::set<IdPair> pairs;
    for (const auto& [a, b] : Store::open(folder / "s").neighbour_pairs()) pairs.insert({{a, b}, {b, a}});
    for (const std::size_t start : {std::size_t{1}, std::size_t{4000}}) {
      std::size_t paired = 0;
      for (const Item& item : std::span(items).subspan(start, 200)) {
        const std::string where = start == 1 ? "n < 4000" : "";
        paired += pairs.count({item.id, store.search_id(item.id, {.k = 1, .where = where, .exact = true})[0].id});
      }
      EXPECT_GE(paired, 180) << start;
    }
  }
}

// From seed to seed, 6 to 14 of these 96 concepts die on either device, so one build tells too little.
TEST_P(OnDevice, LeavesNoMoreConceptsDeadThanTheCpu) {
  if (GetParam() == Device::kCpu) GTEST_SKIP() << "the CPU is the baseline";
  constexpr std::uint64_t kSeeds = 8;
  const auto items = planted_items(2000, 40);  // More would need calibration, which takes longer than training.
  for (const Metric metric : kMetrics) {
    double excess = 0;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      const TempFolder folder;
      BuildOptions options = quick_options(metric);
      options.pairs = 0;
      options.training.seed = seed;
      excess -= Store::build(folder / "cpu", items, options).quality.dead_share;
      options.device = GetParam();
      excess += Store::build(folder / "s", items, options).quality.dead_share;
    }
    EXPECT_LE(excess / kSeeds, 0.03);
  }
}

TEST_P(OnDevice, AStoreWithoutItemsOrConceptsAnswersBatches) {
  const TempFolder folder;
  Store store = Store::create(folder / "s", 40, {.device = GetParam()});
  const auto items = planted_items(30, 40);
  EXPECT_TRUE(store.search_batch(joined(items)).at(29).empty());
  store.add(items);
  EXPECT_EQ(store.search_batch(joined(items)).at(29)[0].id, "item-29");
}

TEST_P(OnDevice, ManyThreadsSearchBesideAWriter) {
  PlantedStore planted(3000);
  Store store = open(planted.folder / "s");
  const auto queries = joined(std::span(planted.items).first(22));
  auto filters = varied_filters(22);
  filters[2] = filters[13] = "";  // Percentiles move with the writes.
  const SearchOptions options{.where = "n < 3000", .reasons = 1, .exact = true};
  const auto expected = planted.store.search_batch(queries, options, filters);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 4; ++round) {
        store.refresh();
        const auto found = store.search_batch(queries, options, filters);
        for (std::size_t i = 0; i < found.size(); ++i) EXPECT_EQ(ids_of(found[i]), ids_of(expected[i]));
        EXPECT_EQ(store.search_batch(queries).at(5)[0].id, "item-5");
        EXPECT_EQ(store.exemplars("item-1", "item-2").size(), 10);
      }
    });
  }
  for (std::size_t i = 0; i < 8; ++i) planted.store.add(planted_items(20, 40, 5000 + 20 * i));
}

// As real_items(), without the file readers. A GPU host names the file in WHYVEC_NOUNS.
std::vector<Item> real_vectors() {
  const char* given = std::getenv("WHYVEC_NOUNS");
  const fs::path file = given != nullptr ? given : WHYVEC_SOURCE_FOLDER "/.cache/demo/nouns.npy";
  const compute::Matrix vectors = fs::exists(file) ? bench::read_matrix(file) : compute::Matrix();
  std::vector<Item> items(vectors.rows());
  for (std::size_t i = 0; i < items.size(); ++i)
    items[i] = {std::format("noun {}", i), {vectors[i].begin(), vectors[i].end()}};
  return items;
}

TEST_P(OnDevice, RealTrainingIsAsGoodAsTheCpus) {
  const auto items = real_vectors();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  const std::vector<float> values = joined(items);
  const compute::MatrixView data{values.data(), items.size(), 384};
  const auto rows = compute::Random(0).permutation(items.size());
  const auto explained = [&](const compute::Job& on) {
    const concepts::Autoencoder sae(concepts::train(data, std::span(rows).subspan(3000), Metric::kCosine,
                                                    {.concepts = 256, .active = 8, .rows = 60'000}, on));
    const auto fit = sae.fit(data, std::span(rows).first(3000));
    return 1 - fit.error / fit.variance;
  };
  EXPECT_NEAR(explained(job), explained(compute::Job(0)), 0.005);
}

TEST_P(OnDevice, RealExemplarsReachTheRecallTarget) {
  std::vector<Item> items = real_vectors();
  if (items.empty()) GTEST_SKIP() << "the WordNet embeddings are absent";
  std::ranges::shuffle(items, std::mt19937(1));
  const TempFolder folder;
  Store::build(folder / "s", std::span(items).first(20'000), {.training = {.rows = 200'000}});
  const Store store = open(folder / "s");
  const auto stored = store.neighbour_pairs();
  for (const bool strangers : {false, true}) {
    std::vector<IdPair> pairs;
    pairs.reserve(60);
    for (std::size_t i = 0; i < 60; ++i)
      pairs.push_back(strangers ? IdPair(items[i].id, items[i + 99].id) : stored[i * 997]);
    const auto found = store.exemplars_batch(pairs);
    const auto exact = store.exemplars_batch(pairs, {.exact = true});
    double recall = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      for (const Exemplar& e : found[i]) recall += e.agreement >= exact[i].at(9).agreement - 1e-4 ? 1.0 / 600 : 0;
    }
    EXPECT_GE(recall, 0.95) << strangers;
  }
}

}  // namespace
}  // namespace whyvec::testing
