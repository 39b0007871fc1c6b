
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "geo/concepts/holdout.h"
#include "geo/concepts/subspace.h"
#include "tests/planted_world.h"
#include "whyvec/ingest.h"

namespace whyvec::testing {
namespace {

using concepts::geo::Subspace;

// Fitted, and then written to, so that it has segments in files and in memory, with removed items in both.
struct World {
  explicit World(std::size_t count, const GeoOptions& options = {.vocabulary = planted_words()})
      : items(planted_world(count)), store(build()), report(store.fit_geo(options)) {
    store.add(std::span(items).last(60));
    store.remove(std::array{items.front().id, items.back().id});
    items = {items.begin() + 1, items.end() - 1};
  }

  Store build() const {
    Store::build(folder / "s", std::span(items).first(items.size() - 60), quick_options());
    return Store::open(folder / "s", {.write = true});
  }

  TempFolder folder;
  std::vector<Item> items;
  Store store;
  GeoReport report;
};

std::vector<float> point_of(const Subspace& subspace, const Item& item) {
  const compute::Matrix point = subspace.project_items({item.vector.data(), 1, item.vector.size()});
  return {point[0].begin(), point[0].end()};
}

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Location peak_of(const ConceptMap& map, std::size_t sheet) {
  const auto& values = map.concepts[sheet].values;
  const auto known = [](float value) { return std::isnan(value) ? -1e9F : value; };
  const auto cell = static_cast<std::size_t>(std::ranges::max_element(values, {}, known) - values.begin());
  const std::size_t row = cell / map.columns;
  return {90 - (static_cast<double>(row) + 0.5) * 2, (static_cast<double>(cell % map.columns) + 0.5) * 2 - 180};
}

void expect_true_names(const World& world) {
  const Geo geo = world.store.geo();
  for (const auto& [name, centre] : kHomelands) {
    const std::string word(name);
    const ConceptMap map = geo.map(std::array{word}, {.box = Bounds{}, .columns = 180});
    EXPECT_LT(distance_between(peak_of(map, 0), centre), 1500) << name;
    EXPECT_EQ(geo.at({centre}).concepts[0].name, name);
    EXPECT_EQ(geo.at({centre, 1000}).concepts[0].name, name);
    const auto count = [&](const std::string& filter) {
      return static_cast<double>(world.store.list({.where = filter}).matches);
    };
    const std::string home = "home = '" + word + "'";
    EXPECT_GT(count(std::format("{} AND concept('geo:{}')", home, word)), 0.9 * count(home)) << name;
    EXPECT_LT(count("concept('geo:" + word + "')"), 0.25 * static_cast<double>(world.items.size())) << name;
  }
  for (const auto& one : world.report.concepts) EXPECT_TRUE(one.nearest && one.kept) << one.name;
}

TEST(Geo, PlantedConceptsPeakWhereTheyWerePlanted) {
  const World world(3000);
  expect_true_names(world);
  EXPECT_GT(world.report.model[4], world.report.nearest_neighbour[4]);
  EXPECT_GT(world.report.model[4], 3 * world.report.commonest_place[4]);
  EXPECT_NEAR(world.report.claimed, world.report.found, 0.04);
}

TEST(Geo, ConceptsComeFromValuesOrFromTheStoresOwn) {
  World world(3000, {.values = {"HOME"}});
  expect_true_names(world);
  world.store.define({.name = "mine", .where = "home = 'reef'"});
  const GeoReport report = world.store.fit_geo();
  ASSERT_EQ(report.concepts.size(), 1);
  EXPECT_LT(
      distance_between(
          peak_of(world.store.geo().map(std::array{std::string("geo:mine")}, {.box = Bounds{}, .columns = 180}), 0),
          {-17, 180}),
      1500);
  EXPECT_FAILS(world.store.list({.where = "concept('geo:min')"}), kInvalidFilter, "did you mean 'mine'");
}

TEST(Geo, ReadyLocationEmbeddingsAreKept) {
  GeoOptions options{.vocabulary = planted_words()};
  auto& [network, places, embeddings] = options.start.encoder;
  places = random_places(2000, 7);
  for (const Location place : places) {
    for (const Homeland& land : kHomelands)
      embeddings.push_back(static_cast<float>(std::exp(-distance_between(place, land.centre) / 2000)));
  }
  const World world(3000, options);
  expect_true_names(world);
  EXPECT_THAT(world.store.geo().at({places[1]}).embedding,
              ::testing::Pointwise(::testing::FloatNear(1e-6F), std::span(embeddings).subspan(6, 6)));
}

TEST(Geo, AModelToStartFromKeepsItsScoresAndGainsNames) {
  World world(1500, {.vocabulary = planted_words(), .concepts = false});
  const GeoModel first = world.store.geo().model();
  EXPECT_TRUE(world.store.geo().at({}).concepts.empty());
  GeoOptions options{.vocabulary = planted_words(), .start = first, .steps = 0};
  auto& layers = options.start.encoder.network[0].layers;
  layers.back() = concepts::geo::compose(first.basis, layers.back());
  const SearchResult before = world.store.geo().search({{23, 10}}, {.exact = true});
  EXPECT_EQ(world.store.fit_geo(options).projection, "as published");
  const SearchResult after = world.store.geo().search({{23, 10}}, {.reasons = 1, .exact = true});
  for (std::size_t i = 0; i < before.size(); ++i) EXPECT_NEAR(after[i].score, before[i].score, 1e-4);
  EXPECT_EQ(after[0].reasons[0].name, "desert");

  // With the projection scrambled, training one afresh wins.
  for (Branch& branch : options.start.projection) std::ranges::reverse(branch.layers.back().weights);
  options.steps = 100;
  EXPECT_EQ(world.store.fit_geo(options).projection, "trained");
}

TEST(Geo, ANameIsWithheldFromAnAxisThatDoesNotMeanIt) {
  // No item varies along the last dimension.
  std::vector<Item> items = planted_world(600);
  for (Item& item : items) item.vector.push_back(0);
  GeoOptions options{.vocabulary = planted_words()};
  for (Word& word : options.vocabulary) word.vector.push_back(0);
  options.vocabulary.push_back({"nothing", std::vector<float>(kWorldDimensions + 1)});
  options.vocabulary.back().vector.back() = 1;
  const TempFolder folder;
  Store::build(folder / "s", items, quick_options());
  Store store = Store::open(folder / "s", {.write = true});
  for (const auto& one : store.fit_geo(options).concepts) EXPECT_EQ(one.kept, one.name != "nothing") << one.name;
  EXPECT_FAILS(store.list({.where = "concept('geo:nothing')"}), kInvalidFilter, "no concept is named");
}

TEST(Geo, SearchAgreesWithScoringEveryItem) {
  World world(6000);
  world.store.define({.name = "mine", .where = "home = 'reef'"});
  const Geo geo = Store::open(world.folder / "s").geo();
  const Subspace subspace(geo.model());
  for (const char* filter : {"", "concept(3)", "NOT concept('geo:forest') AND n > 500",
                             "near(0, 0, 6000) OR concept('mine')", "lat IS NULL"}) {
    std::set<std::string> matches;
    for (const auto& entry : world.store.list({.where = filter, .limit = kAll}).items) matches.insert(entry.id);
    std::vector<std::vector<float>> points;
    for (const Item& item : world.items) {
      if (matches.contains(item.id)) points.push_back(point_of(subspace, item));
    }
    double good = 0;
    for (const Location place : random_places(50, 77)) {
      const compute::Matrix asked = subspace.project_places({&place, 1});
      std::vector<double> scores(points.size());
      std::ranges::transform(points, scores.begin(), [&](const auto& point) { return dot(point, asked[0]); });
      std::ranges::partial_sort(scores, scores.begin() + 10, std::greater{});
      const SearchResult exact = geo.search({place}, {.where = filter, .reasons = kAll, .exact = true});
      for (std::size_t i = 0; i < 10; ++i) {
        double sum = 0;
        for (const Reason& reason : exact[i].reasons) sum += reason.contribution;
        EXPECT_NEAR(exact[i].score, scores[i], 1e-5) << filter;
        EXPECT_NEAR(sum, scores[i], 1e-5) << filter;
      }
      for (const Hit& hit : geo.search({place}, {.where = filter}))
        good += matches.contains(hit.id) && hit.score >= scores[9] - 1e-5 ? 1 : 0;
    }
    EXPECT_GE(good / 500, 0.95) << filter;
  }

  const Area sahara{{23, 10}};
  const auto first_reason = [&](SearchOptions options) {
    options.reasons = 1;
    return geo.search(sahara, options)[0].reasons[0].name;
  };
  EXPECT_EQ(first_reason({}), "desert");
  EXPECT_NE(first_reason({.without = {"desert"}}), "desert");
  EXPECT_EQ(first_reason({.boost = {{"geo:ice", 20}}}), "ice");
  EXPECT_FAILS(world.store.search_id("item-7", {.boost = {{"geo:ice", 1}}}), kInvalidArgument,
               "steers only `geo search`");
  EXPECT_FAILS(geo.search({{123, 10}}), kInvalidArgument, "look swapped");
}

TEST(Geo, LocatingAgreesWithTheSoftmaxOverEveryPlace) {
  const World world(2000);
  const Geo geo = world.store.geo();
  const Subspace subspace(geo.model());
  const std::vector<Location> places = random_places(20'000, 5);
  const compute::Matrix points = subspace.project_places(places);
  const auto gallery = geo.gallery(places);
  double error = 0;
  double same = 0;
  for (const Item& item : planted_world(40, 50'000)) {
    const std::vector<float> asked = point_of(subspace, item);
    std::vector<double> odds(places.size());
    for (std::size_t i = 0; i < odds.size(); ++i) odds[i] = std::exp(geo.model().scale * dot(asked, points[i]));
    const auto probability = [&](Location centre, double km) {
      double near = 0;
      for (std::size_t i = 0; i < odds.size(); ++i)
        near += std::abs(places[i].lat - centre.lat) < 10 && distance_between(places[i], centre) <= km ? odds[i] : 0;
      return near / std::reduce(odds.begin(), odds.end());
    };
    const Location best = places[static_cast<std::size_t>(std::ranges::max_element(odds) - odds.begin())];
    const Guess exact = geo.locate(item.vector, {.within = 0, .exact = true, .gallery = gallery}).places[0];
    EXPECT_NEAR(exact.probability, probability(best, 0), 1e-3 * exact.probability);
    same += geo.locate(item.vector, {.within = 0, .gallery = gallery}).places[0].location == best ? 1 : 0;

    const Guesses wide = geo.locate(item.vector, {.k = 3, .within = 800, .gallery = gallery});
    ASSERT_EQ(wide.places.size(), 3);
    EXPECT_TRUE(std::ranges::is_sorted(wide.places, std::greater{}, &Guess::probability));
    EXPECT_GT(distance_between(wide.places[0].location, wide.places[1].location), 790);
    error += std::abs(wide.places[0].probability / probability(wide.places[0].location, 800) - 1);
  }
  EXPECT_GE(same / 40, 0.95);
  EXPECT_LT(error / 40, 0.1);
}

TEST(Geo, TheStoresOwnPlacesFollowItsWrites) {
  World world(600);
  const auto places = [&] { return world.store.geo().locate_id("item-9", {.k = 1000, .within = 0}).places; };
  const auto has = [&](Location place) { return std::ranges::count(places(), place, &Guess::location); };
  EXPECT_EQ(places().size(), world.store.info().located);
  world.store.write(Batch().update("item-9", {{"lat", 1.0}, {"lon", 2.0}}));
  EXPECT_EQ(has({1, 2}), 1);
  world.store.write(Batch().update("item-9", {{"lat", 0.0}, {"lon", 0.0}}));
  EXPECT_EQ(has({0, 0}), 0);
  world.store.write(Batch().update("item-9", {}, {"lat", "lon"}));
  EXPECT_EQ(has({1, 2}), 0);

  const auto gallery = world.store.geo().gallery(random_places(5, 1));
  world.store.fit_geo({.seed = 1});
  EXPECT_FAILS(world.store.geo().locate_id("item-9", {.gallery = gallery}), kConflict, "another geographic model");
}

TEST(Geo, TheModelOutlastsEveryKindOfRebuild) {
  World world(600);
  const fs::path path = world.folder / "s";
  const auto answer = [](const Store& store) {
    return std::pair(ids_of(store.geo().search({{60, 100}}, {.exact = true})),
                     store.list({.where = "concept('geo:ice') > 2"}).matches);
  };
  const auto expected = answer(world.store);
  const auto check = [&](const fs::path& other) {
    EXPECT_EQ(answer(Store::open(other)), expected) << other;
    EXPECT_THAT(Store::verify(other), ::testing::IsEmpty()) << other;
  };
  check(path);
  Store::backup(path, world.folder / "copy");
  export_store(world.store, world.folder / "export");
  build_from_files(world.folder / "imported", {world.folder / "export"});
  Store::build(world.folder / "like", world.items, {.like = path});
  world.store.compact();
  for (const char* name : {"s", "copy", "imported", "like"}) check(world.folder / name);
  Store::retrain(path, quick_options().training);
  check(path);

  for (const fs::path& file : files_under(world.folder / "copy")) {
    if (file.extension() == ".geo-index-rows") write_file(file, "damaged");
  }
  EXPECT_TRUE(Store::repair(world.folder / "copy").rebuilt);
  check(world.folder / "copy");
}

TEST(Geo, AFitThatCannotBeMadeChangesNothing) {
  std::vector<Item> items = planted_world(300);
  const TempFolder folder;
  Store::build(folder / "s", items, quick_options());
  Store store = Store::open(folder / "s", {.write = true});
  EXPECT_FAILS(store.fit_geo({.vocabulary = {{"short", {1, 2}}}}), kInvalidArgument, "40 dimensions");
  EXPECT_FAILS(store.fit_geo({.split_by = "hom"}), kInvalidArgument, "did you mean 'home'");
  for (const std::string_view stop : {"training on all", "projecting items"})
    EXPECT_FAILS(
        store.fit_geo({.steps = 5, .progress = [&](std::string_view stage, auto, auto) { return stage != stop; }}),
        kCancelled, stop);
  for (Item& item : items) item.meta["lat"] = item.meta["lon"] = 5.0;
  store.add(items);
  EXPECT_FAILS(store.fit_geo(), kInvalidArgument, "add items from more places");
  EXPECT_FAILS(store.geo(), kInvalidArgument, "run `whyvec geo fit`");
  EXPECT_FAILS(store.list({.where = "concept('geo:ice')"}), kInvalidFilter, "run `whyvec geo fit`");
}

TEST(Geo, HeldOutItemsShareNeitherGroupNorSpotWithTheRest) {
  concepts::geo::Located located{std::vector<compute::Floats>(1000), random_places(1000, 2)};
  std::vector<std::uint32_t> groups(1000);
  for (std::uint32_t i = 0; i < 1000; ++i) {
    groups[i] = i / 10;  // The first ten have none.
    if (i % 3 == 0) located.places[i] = {located.places[i / 7].lat + 1e-4, located.places[i / 7].lon};
  }
  const auto parts = concepts::geo::split(located, groups, 0.2, 1);
  EXPECT_NEAR(static_cast<double>(parts.withheld.size()), 200, 10);
  EXPECT_EQ(parts.withheld.size() + parts.training.places.size(), 1000);
  EXPECT_GT(parts.test.places.size(), 80);
  for (const std::uint32_t i : parts.withheld)
    EXPECT_TRUE(i < 10 ||
                std::ranges::count(parts.withheld, groups[i], [&](std::uint32_t j) { return groups[j]; }) == 10);
  for (const Location tested : parts.test.places) {
    for (const Location seen : parts.training.places) ASSERT_GT(distance_between(tested, seen), 0.09);
  }
}

}  // namespace
}  // namespace whyvec::testing
