// Locations, and the filters near and box.

#include <cmath>
#include <format>
#include <set>

#include "tests/planted_world.h"

namespace whyvec::testing {
namespace {

std::set<std::string> located_in(const Store& store, const std::string& filter) {
  std::set<std::string> ids;
  for (const auto& entry : store.list({.where = filter, .limit = kAll}).items) ids.insert(entry.id);
  return ids;
}

TEST(Places, DistancesAreThePublishedGeodesics) {
  EXPECT_NEAR(distance_between({0, 0}, {90, 0}), 10'001.965'729, 1e-6);  // WGS 84's quarter meridian.
  EXPECT_NEAR(distance_between({0, 179.5}, {0, -179.5}), 111.319'491, 1e-6);
}

TEST(Places, FiltersAgreeWithCheckingEveryItem) {
  std::vector<Item> items = planted_world(3000);
  const std::vector<Location> edges = {{90, 0},   {90, 77},          {-90, -180},  {0, 180},
                                       {0, -180}, {10, 179.9999999}, {89.9, -120}, {0, 0}};
  for (std::size_t i = 0; i < 4 * edges.size(); ++i) {
    items[90 * i].meta["lat"] = edges[i % edges.size()].lat;
    items[90 * i].meta["lon"] = edges[i % edges.size()].lon;
  }
  const TempFolder folder;
  Store::build(folder / "s", std::span(items).first(2800), quick_options());
  Store store = Store::open(folder / "s", {.write = true});
  store.add(std::span(items).last(200));
  store.remove(std::array{items.back().id, items[items.size() - 2].id, items[0].id});
  items = {items.begin() + 1, items.end() - 2};

  const auto check = [&](const std::string& filter, const auto& holds) {
    std::set<std::string> inside;
    std::set<std::string> outside;
    for (const Item& item : items) {
      if (const auto location = location_of(item.meta)) (holds(*location) ? inside : outside).insert(item.id);
    }
    EXPECT_EQ(located_in(store, filter), inside) << filter;
    EXPECT_EQ(located_in(store, "NOT " + filter), outside) << filter;
    EXPECT_EQ(store.info().located, inside.size() + outside.size());
    const SearchResult hits = store.search(items[5].vector, {.where = filter});
    EXPECT_EQ(hits.size(), std::min<std::size_t>(10, inside.size())) << filter;
    for (const Hit& hit : hits) EXPECT_TRUE(inside.contains(hit.id)) << filter;
  };
  std::vector<Location> centres = random_places(6, 1);
  centres.insert(centres.end(), edges.begin(), edges.end());
  for (const Location centre : centres) {
    for (const double km : {0.0, 30.0, 700.0, 4000.0, 15'000.0, 19'990.0, 30'000.0})
      check(std::format("near({}, {}, {})", centre.lat, centre.lon, km),
            [&](Location l) { return distance_between(centre, l) <= km; });
    for (const Location corner : centres) {
      const double south = std::min(centre.lat, corner.lat);
      const double north = std::max(centre.lat, corner.lat);
      const double west = centre.lon;
      const double east = corner.lon < west ? corner.lon + 360 : corner.lon;
      check(std::format("BOX({}, {}, {}, {})", south, west, north, corner.lon), [&](Location l) {
        const auto between = [&](double lon) { return lon >= west && lon <= east; };
        return l.lat >= south && l.lat <= north &&
               (std::abs(l.lat) == 90 || between(l.lon) || between(l.lon + 360) || between(l.lon - 360));
      });
    }
  }
}

TEST(Places, ComeFromFieldsInTheirUsualSpellings) {
  const auto text = [](const char* value) { return std::string(value); };
  for (const Metadata& meta : std::vector<Metadata>{
           {{"lat", -33.5}, {"lon", 18.25}},
           {{"Latitude (°N)", text("-33.5 S")}, {"Longitude (°E)", text("018-15-00E")}},
           {{"GPSLatitude", 33.5},
            {"GPSLatitudeRef", text("South")},
            {"GPSLongitude", text("1.825e1")},
            {"GPSLongitudeRef", text("E")}},
           {{"Latitude", -33.5}, {"LONG", 18.25}, {"latency", 700.0}, {"lon2", 3.0}},
           {{"GPS Latitude", text("33 deg 30' 0.00\" S")}, {"GPSLongitude", text("18°15′E")}},
           {{"decimalLatitude", text("-33,5")}, {"location.lng", text("E 18.25")}},
           {{"lat_deg", text("33 30 S")}, {"Longitude (WGS84)", text("18:15")}, {"lat", text(" ")}}}) {
    EXPECT_EQ(location_of(meta), (Location{-33.5, 18.25})) << meta.begin()->first;
  }
  EXPECT_EQ(location_of({{"lat", 700.0}}), std::nullopt);
  EXPECT_EQ(location_of({{"lat", text("")}, {"lon", text("")}}), std::nullopt);
}

TEST(Places, BadCoordinatesAreRefused) {
  const TempFolder folder;
  Store store = Store::create(folder / "s", 2);
  const auto put = [&](const Metadata& meta) { store.write(Batch().put({"a", {1, 0}, meta}, "row 3")); };
  put({});
  EXPECT_FAILS(store.list({.where = "near(0, 0, 5)"}), kInvalidFilter, "no item has a location");
  EXPECT_FAILS(
      put({{"lat", 139.7}, {"lon", 35.7}}), kInvalidInput,
      "row 3: the location of 'a': a latitude is from -90 to 90, not 139.7: latitude and longitude look swapped");
  EXPECT_FAILS(put({{"lat", 1.0}, {"lon", 200.0}}), kInvalidInput, "take 360");
  EXPECT_FAILS(put({{"lat", std::string("12 E")}, {"lon", 2.0}}), kInvalidInput, "'12 E', which is no latitude");
  for (const char* odd : {"-3 N", "1+2"})
    EXPECT_FAILS(put({{"lat", std::string(odd)}, {"lon", 2.0}}), kInvalidInput, "no latitude");
  put({{"lat", std::string("1°30'S")}, {"lon", std::int64_t{2}}});
  EXPECT_EQ(store.list({.where = "lat = -1.5 AND near(-1.5, 2, 0)"}).matches, 1);
  EXPECT_FAILS(store.write(Batch().update("a", {{"latitude", 5.0}})), kInvalidInput, "disagree");
  EXPECT_FAILS(store.list({.where = "near(139.7, 35.7, 5)"}), kInvalidFilter, "look swapped");
  EXPECT_FAILS(store.list({.where = "near(1, 2, -5)"}), kInvalidFilter, "a radius is 0 km or more");
  EXPECT_FAILS(store.list({.where = "near(1, 2)"}), kInvalidFilter, "near(lat, lon, km)");
  EXPECT_FAILS(store.list({.where = "box(5, 0, 4, 1)"}), kInvalidFilter, "5 is north of 4");
}

}  // namespace
}  // namespace whyvec::testing
