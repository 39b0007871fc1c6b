
#include <cmath>

#include "server/routes.h"
#include "whyvec/pictures.h"

namespace whyvec::server {
namespace {

std::vector<std::uint32_t> nodes_in(Asked p) {
  std::vector<std::uint32_t> nodes;
  for (const double number : p.numbers("nodes")) {
    if (number != std::floor(number) || number < 0 || number > 1e9) misuse("a node is a whole number, 0 or more");
    nodes.push_back(static_cast<std::uint32_t>(number));
  }
  return nodes;
}

Description description(Given c, Asked p) { return describe(c.store, c.encoder, photo_of(c.store, p.text("id"))); }

Response prediction(Given c, Asked p) {
  return {to_json(predict(c.store, c.encoder, photo_of(c.store, p.text("id")), p.count("examples", 3, 8)))};
}

Response disputed(Given c, Asked p) {
  std::vector<Dispute> all = disputes(c.store);
  all.resize(std::min(p.count("k", 10, kMostResults), all.size()));
  return list_of("disputes", all);
}

Response traced(Given c, Asked p) {
  std::vector<std::filesystem::path> photos;
  for (const std::string& id : p.get<std::vector<std::string>>("ids")) photos.push_back(photo_of(c.store, id));
  const bool draws = p.get<bool>("draw");
  const auto circuits =
      trace(c.store, c.encoder, photos, {p.count("k", 3, draws ? 10 : kMostResults), draws ? 3U : 0U, c.in_time});
  std::vector<Value> drawings;
  for (std::size_t i = 0; draws && i < circuits.size(); ++i)
    drawings.emplace_back(draw_circuits(c.store, photos[0], {&circuits[i], 1}, i));
  return {'{' + member_of("circuits", circuits) + ',' + member_of("drawings", drawings) + '}'};
}

Response scaled(Given c, Asked p) {
  if (p.has("name") == p.has("nodes")) misuse("give a saved circuit's name, or nodes");
  return {to_json(scale_nodes(c.store, c.encoder, photo_of(c.store, p.text("id")),
                              p.has("name") ? saved_circuit(c.store, p.text("name")) : nodes_in(p),
                              static_cast<float>(p.get<double>("gain")), p.count("k", 5, kMostResults)))};
}

Response save(Given c, Asked p) {
  save_circuit(c.store, p.text("name"), nodes_in(p));
  return {R"({"ok":true})"};
}

}  // namespace

std::vector<Route> method_routes() {
#define REGION R"("region":[0.1,0.2,0.4,0.5])"
#define SIDE R"({"label":"jersey","neighbours":[{"id":"7","score":0.9,"meta":{}}]})"
  return {
      {"/api/vocabulary/show", "An item's words, and where they lie", named({"id!"}),
       [](Given c, Asked p) { return Response{to_json(description(c, p))}; },
       R"({"rows":7,"columns":7,"words":[{"word":"collar","activation":0.2,"present":true,"map":[0.1]}]})"},
      {"/api/vocabulary/picture", "The same as heatmaps", named({"id!", "k"}),
       [](Given c, Asked p) {
         return Response{to_jpeg(draw_description(description(c, p), p.count("k", 4, 10))), "image/jpeg"};
       },
       "image/jpeg"},
      {"/api/prototypes/predict", "An item's label, and why", named({"id!", "examples"}), prediction,
       R"({"labels":[{"label":"dress","probability":0.9}],"prototypes":[{"prototype":"dress 2","contribution":1.2,)" REGION
       R"(,"resembles":[{"id":"7",)" REGION "}]}]}"},
      {"/api/prototypes/disputes", "Items whose stored label is not the likeliest", named({"k"}), disputed,
       R"({"disputes":[{"id":"7","stored":"hat","predicted":"dress","probability":0.9,"stored_probability":0.0}]})"},
      {"/api/circuits/trace", "The circuits that items have in common", named({"ids!", "k", "draw"}), traced,
       R"({"circuits":[{"nodes":[{"node":300,"layer":1,"unit":44,"score":2.1,)" REGION
       R"(}],"edges":[{"source":300,"target":600,"sensitivity":0.1,"flow":0.4}]}],"drawings":["<svg/>"]})"},
      {"/api/circuits/scale", "What suppressing or amplifying nodes does to an item",
       named({"id!", "name", "nodes", "gain", "k"}), scaled,
       R"({"before":)" SIDE R"(,"after":)" SIDE R"(,"cosine":0.9})"},
      {"/api/circuits/save", "Make nodes a concept. With none, remove it", named({"name!", "nodes"}), save,
       R"({"ok":true})", "", true},
  };
}

}  // namespace whyvec::server
