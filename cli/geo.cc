
#include <algorithm>
#include <cmath>
#include <format>

#include "cli/commands.h"
#include "ingest/output.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {
namespace {

// Parses LAT LON like the cells of a file. A comma between them is allowed, as copied from a map.
Location location_in(std::vector<std::string> words) {
  if (const std::size_t comma = words[0].find(','); words.size() == 1 && comma != std::string::npos)
    words = {words[0].substr(0, comma), words[0].substr(comma + 1)};
  if (words.size() != 2) misuse("give a place as LAT LON");
  if (words[0].ends_with(',')) words[0].pop_back();
  try {
    if (const auto location = location_of({{"LAT", words[0]}, {"LON", words[1]}})) return *location;
  } catch (const Error& error) {
    misuse(error.what());
  }
  misuse("LAT and LON must not be empty");
}

std::vector<Area> areas_of(const Arguments& args, Console& console) {
  if (args.words.empty() == (args.file.empty() && !args.geo.map.box))
    misuse("give a place as LAT LON, or --box, or --places");
  if (args.geo.map.box) return {{.box = args.geo.map.box}};
  const std::vector<Location> places = args.file.empty() ? std::vector{location_in(args.words)}
                                                         : read_places(args.file, console.with_warnings(args.reading));
  std::vector<Area> areas;
  areas.reserve(places.size());
  for (const Location place : places) areas.push_back({place, args.geo.radius});
  return areas;
}

// Calls show(result, number) for each area, answering them in batches.
template <class Answer, class Show>
void for_each_area(const Arguments& args, Console& console, const Answer& answer, const Show& show) {
  constexpr std::size_t kAtOnce = 1024;
  const std::vector<Area> areas = areas_of(args, console);
  for (std::size_t i = 0; i < areas.size();) {
    for (const auto& result : answer(std::span(areas).subspan(i, std::min(kAtOnce, areas.size() - i)))) {
      if (!args.json && !args.file.empty())
        console.print(std::format("{}{}, {}\n", i > 0 ? "\n" : "", areas[i].centre.lat, areas[i].centre.lon));
      show(result, i++);
    }
  }
}

}  // namespace

void geo_fit(const Arguments& args, Console& console) {
  if (!args.reading.meta.empty() && args.file.empty()) misuse("--meta goes with --location-embeddings");
  Store store = Store::open(args.store, args.opening(true));
  const ReadOptions reading = console.with_warnings(args.reading);
  GeoOptions options = args.geo.fitting;
  if (!args.vocabulary.empty()) {
    options.vocabulary = read_vocabulary(args.vocabulary, console.with_warnings({}), encoder_for(args, store));
    if (options.vocabulary.empty()) throw Error(ErrorCode::kInvalidInput, args.vocabulary + " holds no words");
  }
  if (!args.geo.geoclip.empty()) options.start = read_geoclip(args.geo.geoclip);
  if (!args.file.empty()) options.start = read_location_embeddings(args.file, reading);
  options.progress = console.progress();
  console.show(app::fit_geo(store, options, args.geo.stores_concepts, args.use_model()));
}

void geo_at(const Arguments& args, Console& console) {
  const Geo geo = open_to_read(args, console).geo();
  for_each_area(
      args, console, [&](std::span<const Area> areas) { return geo.at_batch(areas, args.k.value_or(10)); },
      [&](const PlaceConcepts& place, std::size_t /*number*/) { console.show(place); });
}

void geo_search(const Arguments& args, Console& console) {
  const Geo geo = open_to_read(args, console).geo();
  SearchOptions options = args.search;
  const std::size_t shown = std::exchange(options.reasons, args.reasons_to_ask(options.reasons));
  std::size_t unknown = 0;
  const auto answer = [&](std::span<const Area> areas) {
    for (const Area& area : areas) unknown += geo.knows(area) ? 0 : 1;
    return geo.search_batch(areas, options);
  };
  for_each_area(args, console, answer, [&](const SearchResult& result, std::size_t number) {
    if (args.json) return console.print(to_json(result, number, args.plan) + '\n');
    console.print(render::to_text(result, console.layout(shown)) + (args.plan ? render::to_text(result.plan, {}) : ""));
  });
  if (unknown > 0) {
    console.warn(std::format("{} far from all training data, so the hits are a guess",
                             args.file.empty() ? "the place lies" : std::format("{} of the places lie", unknown)));
  }
}

void geo_locate(const Arguments& args, Console& console) {
  if (!args.id && !args.text && args.image.empty() && args.file.empty())
    misuse("geo locate needs --id, --vectors, --image or --text");
  const Store store = open_to_read(args, console);
  const Geo geo = store.geo();
  LocateOptions options = args.geo.locating;
  const std::size_t shown = std::exchange(options.reasons, args.reasons_to_ask(options.reasons));
  if (!args.geo.gallery.empty())
    options.gallery =
        geo.gallery(read_places(args.geo.gallery, console.with_warnings(args.reading)), console.progress());
  std::size_t number = 0;
  const auto show = [&](const Guesses& guesses) {
    if (args.json) return console.print(to_json(guesses, number++) + '\n');
    if (!args.file.empty()) console.print(render::query_heading(number++, guesses.query_id));
    console.print(render::to_text(guesses, console.layout(shown)));
  };
  if (args.id) return show(geo.locate_id(*args.id, options));
  const Encoder encoder = encoder_for(args, store);
  if (args.text) return show(geo.locate(encoder.embed_text(*args.text, console.with_warnings({}).notice), options));
  if (!args.image.empty()) return show(geo.locate(encoder.embed_photo(args.image), options));
  geo.locate_batch(*read_items({args.file}, for_queries(console.with_warnings(args.reading)), encoder), options, show);
}

void geo_map(const Arguments& args, Console& console) {
  if (args.picture.empty() && args.file.empty() && !args.json) misuse("geo map needs --picture, --geojson or --json");
  MapOptions options = args.geo.map;
  options.progress = console.progress();
  const ConceptMap map = open_to_read(args, console).geo().map(args.words, options);
  if (std::ranges::all_of(map.concepts[0].values, [](float value) { return std::isnan(value); }))
    console.warn("every cell is far from all training data, and so unknown");
  if (!args.picture.empty()) write_png(draw_map(map), args.picture);
  if (!args.file.empty()) ingest::write_file(args.file, to_json(map) + '\n');
  if (args.json) return console.print(to_json(map) + '\n');
  console.print(std::format("Mapped {} by {} cells.\n", map.columns, map.rows));
}

}  // namespace whyvec::cli
