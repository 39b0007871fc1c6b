#include "server/routes.h"

#include <algorithm>
#include <ranges>

#include "app/queries.h"
#include "compute/text.h"
#include "whyvec/json.h"
#include "whyvec/pictures.h"
#include "whyvec/whyvec.h"

namespace whyvec::server {
namespace {

const SearchOptions kSearch{.reasons = app::kShownReasons};
const SearchOptions kExplain{.reasons = kMainReasons};
const SearchOptions kCounted{.k = app::kCountedHits};
const DuplicateOptions kDuplicates{.limit = 100};
const LocateOptions kLocate{.reasons = app::kShownReasons};
const MapOptions kMap{.columns = 180};

SearchOptions search_options(Given c, Asked p) {
  return p.fill(c.store.dictionary().empty() && p.get<SearchMode>("mode") == SearchMode::kVector ? SearchOptions()
                                                                                                 : kSearch);
}

std::vector<float> vector_in(Asked p) { return {std::from_range, p.numbers("vector")}; }

app::Query query_in(Given c, Asked p, std::span<const float> vector) {
  using Text = std::optional<std::string>;
  return {p.get<Text>("id"), vector, {}, p.get<Text>("text"), [&c] { return c.encoder; }};
}

// The parameters of a search's options that say what it scores, and some more.
std::vector<std::string_view> scoring_and(std::vector<std::string_view> names) {
  names.append_range(app::kScoring);
  return names;
}

std::optional<Bounds> box_in(Asked p) {
  const std::vector<double> sides = p.numbers("box");
  if (sides.empty()) return std::nullopt;
  if (sides.size() != 4) misuse("a box is south, west, north and east");
  return Bounds{sides[0], sides[1], sides[2], sides[3]};
}

Area area_in(Asked p) {
  if (p.has("box") == p.has("lat") || p.has("lat") != p.has("lon")) misuse("give lat and lon, or box");
  if (p.has("box") && p.has("radius")) misuse("a radius goes with lat and lon, and not with a box");
  return {{p.get<double>("lat"), p.get<double>("lon")}, p.get<double>("radius"), box_in(p)};
}

std::string space_in(Asked p) { return p.has("space") ? p.text("space") : "sae"; }

Response about(Given c, Asked /*p*/) {
  const ModelRecord model = c.options.model.empty() ? c.store.model() : c.encoder.record();
  return {to_json(Metadata{{"store", c.options.store.string()},
                           {"write", c.options.write},
                           {"takes_text", !model.text_probe.empty()},
                           {"takes_photos", !model.photo_probe.empty()}})};
}

QueryExplanation explain_query(Given c, Asked p) {
  return app::explain(c.store, query_in(c, p, vector_in(p)), p.text("b"), p.fill(kExplain));
}

Response query_heatmap(Given c, Asked p) {
  const std::array hits = {app::as_hit(p.text("b"), explain_query(c, p))};
  const std::string title = app::title_of_query(p.has("vector") ? "the query" : p.text("id"), p.text("text"));
  return {to_jpeg(draw_hits(c.store, c.encoder, hits, title, {.reasons = 4})), "image/jpeg"};
}

Response search(Given c, Asked p) {
  return {to_json(app::search(c.store, query_in(c, p, vector_in(p)), search_options(c, p)), 0, p.get<bool>("plan"))};
}

Response get(Given c, Asked p) {
  require(p.has("id") != p.has("ids"), "give id, or ids");
  if (p.has("id")) return {to_json(c.store.at(p.text("id")))};
  const auto ids = p.get<std::vector<std::string>>("ids");
  require(ids.size() <= kMostResults, std::format("'ids' takes at most {} ids", kMostResults));
  const auto json = [](const std::optional<StoredItem>& item) { return item ? to_json(*item) : "null"; };
  return {std::format(R"({{"items":[{}]}})", compute::join(c.store.get_batch(ids) | std::views::transform(json), ","))};
}

Response facets(Given c, Asked p) {
  return {to_json(app::facets(c.store, query_in(c, p, vector_in(p)), p.fill(kCounted), p.fill(FacetOptions())))};
}

std::vector<Parameter> facet_parameters() {
  std::vector<Parameter> all = named({"id", "text", "vector"}, FacetOptions());
  all.append_range(named({}, kCounted, scoring_and({"k"})));
  all.append_range(named({}, kCounted, {std::from_range, app::kCounting}));
  return all;
}

Response group(Given c, Asked p) { return {to_json(c.store.explain_group(p.text("group"), p.fill(GroupOptions())))}; }

Response exemplars(Given c, Asked p) {
  return {to_json(c.store.exemplars(p.text("a"), p.text("b"), p.fill(ExemplarOptions())))};
}

Response map(Given c, Asked p) {
  MapOptions options = p.fill(kMap);
  options.box = box_in(p);
  options.progress = c.in_time;
  return {to_json(c.store.geo().map(std::array{p.text("concept")}, options))};
}

// The file is decoded and re-encoded, so a photo_path that names another kind of file leaks nothing.
Response photo(Given c, Asked p) {
  const std::filesystem::path path = photo_file(c.store.at(p.text("id")).meta, c.store);
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    throw Error(ErrorCode::kNotFound, "the item has no photo, or it has moved");
  return {to_jpeg(read_photo(path, std::max<std::size_t>(16, p.count("size", 256, 2048)))), "image/jpeg"};
}

Response locate(Given c, Asked p) {
  require(std::ranges::count(std::array{p.has("id"), p.has("text"), p.has("vector")}, true) == 1,
          "give one of id, text and vector");
  const std::vector<float> query = p.has("text") ? c.encoder.embed_text(p.text("text")) : vector_in(p);
  const LocateOptions options = p.fill(kLocate);
  return {
      to_json(p.has("id") ? c.store.geo().locate_id(p.text("id"), options) : c.store.geo().locate(query, options), 0)};
}

}  // namespace

std::vector<Route> store_routes() {
#define REASONS \
  R"("reasons":[{"space":"sae","concept":12,"name":"stripes","importance":0.08,"contribution":0.21,"phrase":"stripes","examples":[],"activations":[0.4,0.3],"shared":true,"evidence":[["striped"],[]]}])"
#define HITS R"({"query":0,"hits":[{"id":"7","score":0.91,"meta":{},)" REASONS "}]}"
#define SCORE R"({"score":0.91,"remainder":0.3,"baseline":0.27,)" REASONS
#define CONCEPT R"({"concepts":[{"concept":12,"name":"stripes")"
#define SUMMARY CONCEPT R"(,"space":"sae","items":80,"frequency":0.01,"mean_activation":0.1)"
  return {
      {"/api/about",
       "What this server offers",
       {},
       about,
       R"({"store":"shop.wv","write":false,"takes_text":false,"takes_photos":true})"},
      {"/api/info",
       "The store's sizes and quality",
       {},
       [](Given c, Asked) { return Response{to_json(c.store.info())}; },
       R"({"items":60000,"dimensions":256,"metric":"cosine","concepts":2048,"pairs":231000,"dictionary":"9f0d0c7c3fdd3056"})"},
      {"/api/get", "An item and its concepts. For ids it gives {items: [...]}, with null for an absent one",
       named({"id", "ids"}), get,
       R"({"id":"7","vector":[0.1],"meta":{},"concepts":[{"concept":12,"name":"stripes","activation":0.4}]})"},
      {"/api/list", "Count the items that pass a filter, and give a page of them", named({}, ListOptions()),
       [](Given c, Asked p) { return Response{to_json(c.store.list(p.fill(ListOptions())))}; },
       R"({"matches":230,"items":[{"id":"7","meta":{}}]})"},
      {"/api/search",
       "The nearest items to an id, a text or a vector, and why. Text beside an id or a vector changes it, or else "
       "gives the keywords",
       named({"id", "text", "vector", "plan"}, kSearch), search, HITS},
      {"/api/facets", "Count the values and concepts of the items that pass a filter, or of a search's hits",
       facet_parameters(), facets,
       R"({"items":100,"fields":[{"name":"colour","values":[{"value":"red","items":40}],"distinct":6,"missing":0}],"concepts":[{"name":"stripes","examples":[],"items":31,"frequency":0.01}]})"},
      {"/api/duplicates", "Groups of near-copies", named({}, kDuplicates),
       [](Given c, Asked p) {
         DuplicateOptions options = p.fill(kDuplicates);
         options.progress = c.in_time;
         return list_of("groups", c.store.duplicates(options));
       },
       R"({"groups":[{"items":[{"id":"7","score":1.0,"meta":{}}]}]})"},
      {"/api/explain", "Why two items score as they do", named({"a!", "b!", "reasons", "space"}),
       [](Given c, Asked p) {
         return Response{to_json(
             c.store.explain(p.text("a"), p.text("b"), p.count("reasons", kMainReasons, kMaxConcepts), space_in(p)))};
       },
       SCORE "}"},
      {"/api/explain-query", "Why a search for an id, a text or a vector does or does not return the item b",
       named({"id", "text", "vector", "b!"}, kExplain, scoring_and({"where", "reasons", "dictionary"})),
       [](Given c, Asked p) { return Response{to_json(explain_query(c, p))}; },
       SCORE R"(,"rank":14,"matches":230,"failed":["price < 40"],"lacks":[]})"},
      {"/api/heatmap", "Where each reason lies in both photos", named({"a!", "b!", "reasons", "space"}),
       [](Given c, Asked p) {
         return Response{to_jpeg(draw_pair(c.store, c.encoder, p.text("a"), p.text("b"),
                                           {.reasons = p.count("reasons", 4, 10), .space = space_in(p)})
                                     .picture),
                         "image/jpeg"};
       },
       "image/jpeg"},
      {"/api/heatmap-query", "Where the reasons of a search for an id, a text or a vector lie in the photo b",
       named({"id", "text", "vector", "b!"}, kExplain, scoring_and({"reasons"})), query_heatmap, "image/jpeg"},
      {"/api/exemplars", "Other pairs that are alike for the same reasons", named({"a!", "b!"}, ExemplarOptions()),
       exemplars, R"({"pairs":[{"a":"3","b":"9","agreement":0.93,"score":0.88,)" REASONS "}]}"},
      {"/api/group", "What holds a group together, or sets it apart", named({"group!"}, GroupOptions()), group,
       SCORE R"(,"items":80,"other_items":0,"sampled":false,"standard_error":0.0})"},
      {"/api/layout", "A sample of one or two groups, on a plane", named({"group!", "against", "k"}),
       [](Given c, Asked p) {
         return list_of("points", c.store.layout(p.text("group"), p.text("against"), p.count("k", 300, kMostResults)));
       },
       R"({"points":[{"id":"7","x":0.2,"y":-0.4,"other":false}]})"},
      {"/api/concepts",
       "Every concept",
       {},
       [](Given c, Asked) { return list_of("concepts", c.store.concepts()); },
       SUMMARY "}]}"},
      {"/api/concept", "The concepts of a name or a number", named({"concept!", "k"}),
       [](Given c, Asked p) { return list_of("concepts", c.store.inspect(p.text("concept"), p.count("k", 10, 100))); },
       SUMMARY
       R"(,"strongest":[{"id":"7","activation":0.4,"meta":{}}],"co_occurring":[{"concept":3,"items":9,"overlap":0.1}],"histogram":[50,30],"largest":0.4}]})"},
      {"/api/concepts-by", "The concepts that go with each of a field's values", named({"field!", "k"}),
       [](Given c, Asked p) { return list_of("values", c.store.concepts_by(p.text("field"), p.count("k", 5, 100))); },
       R"({"values":[{"value":"dress","items":80,"concepts":[{"concept":12,"name":"stripes","examples":["7"],"correlation":0.6,"share":0.7,"share_elsewhere":0.1}]}]})"},
      {"/api/photo", "An item's photo", named({"id!", "size"}), photo, "image/jpeg"},
      {"/api/embed",
       "The vector of the photo in the body",
       {},
       [](Given c, Asked p) { return Response{to_json(Item{.vector = c.encoder.embed_encoded_photo(p.body())})}; },
       R"({"vector":[0.1]})",
       "image/*"},
      {"/api/geo/at", "A place's concepts and embedding", named({"lat", "lon", "radius", "box", "k"}),
       [](Given c, Asked p) { return Response{to_json(c.store.geo().at(area_in(p), p.count("k", 10, kMostResults)))}; },
       R"({"lat":48.8,"lon":2.3,"known":true,"concepts":[{"concept":3,"name":"forest","activation":1.2}],"embedding":[0.1]})"},
      {"/api/geo/search", "Items that look like a place",
       named({"lat", "lon", "radius", "box", "plan"}, kSearch, {std::from_range, app::kByPlace}),
       [](Given c, Asked p) {
         return Response{to_json(c.store.geo().search(area_in(p), search_options(c, p)), 0, p.get<bool>("plan"))};
       },
       HITS},
      {"/api/geo/locate", "Where an id, a text or a vector is from", named({"id", "text", "vector"}, kLocate), locate,
       R"({"query":0,"within":200.0,"places":[{"lat":48.8,"lon":2.3,"probability":0.4,"score":0.6,"known":true,)" REASONS
       "}]}"},
      {"/api/geo/map", "Where a concept lives, as GeoJSON", named({"concept!", "box"}, kMap), map,
       R"({"type":"FeatureCollection","features":[]})"},
  };
}

std::span<const Route> routes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> all = store_routes();
    all.append_range(write_routes());
    all.append_range(method_routes());
    for (Route& route : all) {
      if (std::ranges::any_of(route.parameters, app::is_filter, &Parameter::name))
        route.parameters.append_range(named({"params"}));
    }
    return all;
  }();
  return kRoutes;
}

}  // namespace whyvec::server
