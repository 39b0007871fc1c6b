#include "server/routes.h"

#include <algorithm>

#include "app/recipes.h"
#include "compute/text.h"
#include "whyvec/json.h"
#include "whyvec/pictures.h"
#include "whyvec/whyvec.h"

namespace whyvec::server {
namespace {

const SearchOptions kSearch{.reasons = app::kShownReasons};
const SearchOptions kExplain{.reasons = kMainReasons};
const LocateOptions kLocate{.reasons = app::kShownReasons};
const MapOptions kMap{.columns = 180};

SearchOptions search_options(Given c, Asked p) {
  return p.fill(c.store.dictionary().empty() ? SearchOptions() : kSearch);
}

// The text is the query, unless there is an item or a vector for it to change.
SearchOptions with_text(Given c, Asked p, SearchOptions options) {
  const bool changes = p.has("id") || p.has("vector");
  require(!changes || !p.has("text") || !p.text("text").empty(), "the words are empty");
  (changes ? options.change : options.query_text) = p.text("text");
  return app::with_words(std::move(options), [encoder = c.encoder] { return encoder; });
}

// Empty if the query is an item.
std::vector<float> query_in(Given c, Asked p) {
  if (p.has("id") ? p.has("vector") : !p.has("vector") && !p.has("text")) misuse("give one of id, text and vector");
  if (!p.has("id") && !p.has("vector")) return c.encoder.embed_text(p.text("text"));
  const std::vector<double> values = p.numbers("vector");
  return {values.begin(), values.end()};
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
  const std::vector<float> query = query_in(c, p);
  const SearchOptions options = with_text(c, p, p.fill(kExplain));
  return p.has("id") ? c.store.explain_query_id(p.text("id"), p.text("b"), options)
                     : c.store.explain_query(query, p.text("b"), options);
}

Response query_heatmap(Given c, Asked p) {
  const std::array hits = {app::as_hit(p.text("b"), explain_query(c, p))};
  const std::string title = app::title_of_query(p.has("vector") ? "the query" : p.text("id"), p.text("text"));
  return {to_jpeg(draw_hits(c.store, c.encoder, hits, title, {.reasons = 4})), "image/jpeg"};
}

Response search(Given c, Asked p) {
  const SearchOptions options = with_text(c, p, search_options(c, p));
  if (!options.boost.empty() && !p.has("id") && !p.has("text") && !p.has("vector"))
    return {to_json(c.store.search_concepts(options), 0, p.get<bool>("plan"))};
  const std::vector<float> query = query_in(c, p);
  return {to_json(p.has("id") ? c.store.search_id(p.text("id"), options) : c.store.search(query, options), 0,
                  p.get<bool>("plan"))};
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
  const std::filesystem::path path = photo_file(c.store.at(p.text("id")).meta);
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    throw Error(ErrorCode::kNotFound, "the item has no photo, or it has moved");
  return {to_jpeg(read_photo(path, std::max<std::size_t>(16, p.count("size", 256, 2048)))), "image/jpeg"};
}

Response locate(Given c, Asked p) {
  require(!p.has("text") || !(p.has("id") || p.has("vector")), "give one of id, text and vector");
  const std::vector<float> query = query_in(c, p);
  const LocateOptions options = p.fill(kLocate);
  return {
      to_json(p.has("id") ? c.store.geo().locate_id(p.text("id"), options) : c.store.geo().locate(query, options), 0)};
}

// photo_path names a file on the server, so clients must not change it.
void check_fields(const Metadata& given, const Item& stored) {
  for (const auto& [field, value] : given) {
    if (field.starts_with("meta.")) misuse("an item's fields stand beside its id, and not under 'meta'");
    if (compute::equal_ignoring_case(field, kPhotoField) && value != Value(photo_file(stored.meta).string()))
      throw Refusal(403, "forbidden", "photo_path names a file of the server, so only the command line may set it");
  }
}

void keep_photo(Item& item, const Item& stored) {
  if (photo_file(stored.meta).empty()) return;
  item.meta.insert(*stored.meta.find(kPhotoField));
  item.codes = stored.codes;
}

Response write(Given c, Asked p) {
  Batch batch = parse_batch(p.body());
  const auto stored = [&](const std::string& id) { return c.store.get(id).value_or(StoredItem{}); };
  for (Batch::Change& change : batch.changes()) {
    if (const auto* update = std::get_if<Batch::Update>(&change)) {
      Metadata changed = update->set;
      for (const std::string& field : update->unset) changed[field] = "";
      check_fields(changed, stored(update->id));
    }
    if (auto* put = std::get_if<Batch::Put>(&change)) {
      const Item before = stored(put->item.id);
      check_fields(put->item.meta, before);
      keep_photo(put->item, before);
    }
  }
  return {to_json(app::write(c.store, std::move(batch), c.encoder, {}, c.in_time))};
}

Response name(Given c, Asked p) {
  return list_of("concepts", c.store.rename(std::array{p.text("concept")}, p.text("name")));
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
      {"/api/get", "An item and its concepts", named({"id!"}),
       [](Given c, Asked p) { return Response{to_json(c.store.at(p.text("id")))}; },
       R"({"id":"7","vector":[0.1],"meta":{},"concepts":[{"concept":12,"name":"stripes","activation":0.4}]})"},
      {"/api/list", "Count the items that pass a filter, and give a page of them", named({}, ListOptions()),
       [](Given c, Asked p) { return Response{to_json(c.store.list(p.fill(ListOptions())))}; },
       R"({"matches":230,"items":[{"id":"7","meta":{}}]})"},
      {"/api/search",
       "The nearest items to an id, a text or a vector, and why. Text beside an id or a vector changes it",
       named({"id", "text", "vector", "plan"}, kSearch), search, HITS},
      {"/api/explain", "Why two items score as they do", named({"a!", "b!", "reasons", "space"}),
       [](Given c, Asked p) {
         return Response{to_json(
             c.store.explain(p.text("a"), p.text("b"), p.count("reasons", kMainReasons, kMaxConcepts), space_in(p)))};
       },
       SCORE "}"},
      {"/api/explain-query", "Why a search for an id, a text or a vector does or does not return the item b",
       named({"id", "text", "vector", "b!"}, kExplain, {"where", "reasons", "boost", "without", "dictionary"}),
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
       named({"id", "text", "vector", "b!"}, kExplain, {"reasons", "boost", "without"}), query_heatmap, "image/jpeg"},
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
      {"/api/geo/search", "Items that look like a place", named({"lat", "lon", "radius", "box", "plan"}, kSearch),
       [](Given c, Asked p) {
         return Response{to_json(c.store.geo().search(area_in(p), search_options(c, p)), 0, p.get<bool>("plan"))};
       },
       HITS},
      {"/api/geo/locate", "Where an id, a text or a vector is from", named({"id", "text", "vector"}, kLocate), locate,
       R"({"query":0,"within":200.0,"places":[{"lat":48.8,"lon":2.3,"probability":0.4,"score":0.6,"known":true,)" REASONS
       "}]}"},
      {"/api/geo/map", "Where a concept lives, as GeoJSON", named({"concept!", "box"}, kMap), map,
       R"({"type":"FeatureCollection","features":[]})"},
      {"/api/write",
       "Make the changes in the body, all or none: a JSON array or JSON Lines, as `whyvec update` takes",
       {},
       write,
       R"({"ids":["7"],"replaced":0})",
       R"([{"op":"put","id":"7","vector":[0.1],"price":9.5}])",
       true},
      {"/api/name", "Rename the concepts of a name or a number", named({"concept!", "name!"}), name, CONCEPT "}]}", "",
       true},
      {"/api/ignore", "Leave a concept out of all scores and reasons, or count it again", named({"concept!", "undo"}),
       [](Given c, Asked p) {
         const auto numbers = c.store.ignore(p.text("concept"), p.get<bool>("undo"));
         return Response{std::format(R"({{"concepts":[{}]}})", compute::join(numbers, ","))};
       },
       R"({"concepts":[12]})", "", true},
  };
}

std::span<const Route> routes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> all = store_routes();
    std::ranges::move(method_routes(), std::back_inserter(all));
    return all;
  }();
  return kRoutes;
}

}  // namespace whyvec::server
