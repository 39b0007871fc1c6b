#include "python/parts.h"
#include "render/html.h"
#include "whyvec/json.h"

namespace whyvec::python {
namespace {

using std::string;
using Path = std::filesystem::path;
using Areas = std::vector<Area>;

struct Strongest {
  std::size_t k = 10;
};

void add_geo_records(nb::module_& m) {
  const nb::class_<GeoModel> model(m, "GeoModel", "A geographic model, or one to start from.");
  const nb::class_<Gallery> gallery(m, "Gallery", "Places to choose among, encoded once.");
  record(m, "ConceptDrift", "How far a concept's axis has moved.",
         MEMBERS(GeoReport::Concept, number, name, cosine, correlation, nearest, kept));
  shown(record(m, "GeoReport", "A fit's figures. Accuracies are within 1, 25, 200, 750 and 2,500 km.",
               MEMBERS(GeoReport, items, held_out, axes, projection, model, nearest_neighbour, commonest_place, within,
                       claimed, found, concepts)));
  shown(record(m, "PlaceConcepts", "A place's concepts, and its embedding.",
               MEMBERS(PlaceConcepts, area, known, concepts, embedding)));
  record(m, "Guess", "A place that an item may be from.", MEMBERS(Guess, location, probability, score, reasons, known));
  auto guesses = shown(record(m, "Guesses", "Places, the likeliest first. Each stands for all within so many km.",
                              MEMBERS(Guesses, places, within)));
  define(
      guesses, "_repr_html_", {"self"}, "Bars, for a notebook.",
      +[](const Guesses& self) { return render::to_html(self); });
  record(m, "Sheet", "One concept's cells, row by row from the north-west. NaN is unknown.",
         MEMBERS(ConceptMap::Sheet, name, values));
  auto map = record(m, "ConceptMap", "Where concepts live.", MEMBERS(ConceptMap, box, rows, columns, concepts));
  define(map, "to_json", {"self"}, "As GeoJSON.", +[](const ConceptMap& self) { return to_json(self); });
}

}  // namespace

void add_geo(nb::module_& module) {
  add_geo_records(module);
  const nb::class_<Geo> type(module, "Geo",
                             "The geographic queries on one state of a store. An area is (lat, lon), or an Area.");
  define(type, "model", {"self"}, "A copy of it, for Store.build().", +[](const Geo& self) { return self.model(); });
  define(
      type, "at", {"self", "area"}, MEMBERS(Strongest, k), "A place's strongest concepts.",
      +[](const Geo& self, const Area& area, const Strongest& o) { return self.at(area, o.k); });
  define(
      type, "at_batch", {"self", "areas"}, MEMBERS(Strongest, k), "The same for many.",
      +[](const Geo& self, const Areas& areas, const Strongest& o) { return self.at_batch(areas, o.k); });
  define(
      type, "knows", {"self", "area"}, "Whether training data lay near.",
      +[](const Geo& self, const Area& area) { return self.knows(area); });
  define(
      type, "search", {"self", "area"}, keywords_of<SearchOptions>(app::kByPlace), "Items that look like the place.",
      +[](const Geo& self, const Area& area, const SearchOptions& o) { return self.search(area, o); });
  define(
      type, "search_batch", {"self", "areas"},
      keywords_of<SearchOptions>(app::kByPlace).include(MEMBERS(SearchOptions, progress)), "The same for many.",
      +[](const Geo& self, const Areas& areas, const SearchOptions& o) { return self.search_batch(areas, o); });
  define(
      type, "gallery", {"self", "places"}, MEMBERS(Reporting, progress), "Encodes places for locate() to choose among.",
      +[](const Geo& self, const std::vector<Location>& places, const Reporting& o) {
        return self.gallery(places, o.progress);
      });
  const auto locating = keywords_of<LocateOptions>().include(MEMBERS(LocateOptions, gallery));
  define(
      type, "locate", {"self", "vector"}, locating, "Where something is from.",
      +[](const Geo& self, const Floats& vector, const LocateOptions& o) { return self.locate(vector.vector(), o); });
  define(
      type, "locate_id", {"self", "id"}, locating, "The same for an item.",
      +[](const Geo& self, const string& id, const LocateOptions& o) { return self.locate_id(id, o); });
  define(
      type, "locate_batch", {"self", "vectors"}, locating, "The same for many.",
      +[](const Geo& self, const Floats& vectors, const LocateOptions& o) {
        return self.locate_batch(vectors.rows(self.model().projection[0].layers[0].inputs()), o);
      });
  define(
      type, "map", {"self", "concepts"}, keywords_of<MapOptions>().include(MEMBERS(MapOptions, box, progress)),
      "Where these concepts live.",
      +[](const Geo& self, const std::vector<string>& concepts, const MapOptions& o) { return self.map(concepts, o); });

  const auto spelling = MEMBERS(ReadOptions, meta, vector_column, decimal);
  define(
      module, "read_places", {"file"}, MEMBERS(ReadOptions, decimal), "Reads a table with the columns lat and lon.",
      +[](const Path& file, const ReadOptions& o) { return read_places(file, with_warnings(o)); });
  define(
      module, "read_location_embeddings", {"file"}, spelling, "For fit_geo(start=...).",
      +[](const Path& file, const ReadOptions& o) { return read_location_embeddings(file, with_warnings(o)); });
  define(
      module, "read_geoclip", {"folder"}, "For fit_geo(start=...).",
      +[](const Path& folder) { return read_geoclip(folder); });
  define(
      module, "distance_between", {"a", "b"}, "In km, over the ellipsoid.",
      +[](Location a, Location b) { return distance_between(a, b); });
  define(
      module, "location_of", {"meta"}, "An item's (lat, lon), if it has one.",
      +[](const Metadata& meta) { return location_of(meta); });
}

}  // namespace whyvec::python
