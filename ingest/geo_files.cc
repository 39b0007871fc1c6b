// Tables of places, location embeddings, and GeoCLIP's weights.

#include <algorithm>
#include <format>
#include <map>

#include "ingest/formats/arrays.h"
#include "ingest/roles.h"
#include "whyvec/error.h"
#include "whyvec/ingest.h"
#include "whyvec/limits.h"

namespace whyvec {
namespace ingest {
namespace {

namespace fs = std::filesystem;

template <class Source>
Location require_location(const Metadata& meta, const Source& source, std::size_t so_far) {
  if (so_far == kMaxPlaces) reject(source.place(), std::format("a table has at most {} places", kMaxPlaces));
  try {
    if (const auto location = location_of(meta)) return *location;
  } catch (const Error& error) {
    reject(source.place(), error.what());
  }
  reject(source.place(), "the row has no location: each needs one, under a header that names the columns lat and lon");
}

class Tensors {
 public:
  explicit Tensors(const fs::path& file) : file_(file.string()) {
    for (Array& array : read_safetensors(Input::open(file))) arrays_.emplace(array.name, std::move(array));
  }

  bool has(const std::string& name) const { return arrays_.contains(name); }

  std::vector<float> floats(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end() || found->second.shape.size() > 2)
      reject(file_, std::format("these are not GeoCLIP's weights, which have the tensor {}", name));
    Array array = found->second;
    if (array.shape.empty()) array.shape = array.strides = {1};
    return array.floats();
  }

  Layer layer(const std::string& name) const { return {floats(name + ".weight"), floats(name + ".bias")}; }

 private:
  std::string file_;
  std::map<std::string, Array> arrays_;
};

}  // namespace
}  // namespace ingest

std::vector<Location> read_places(const std::filesystem::path& file, const ReadOptions& options) {
  const auto table = ingest::open_table(ingest::Input::open(file), {options});
  std::vector<Location> places;
  while (table->next())
    places.push_back(ingest::require_location(ingest::Roles().metadata(*table), *table, places.size()));
  if (places.empty()) ingest::reject(file.string(), "there is no place in it");
  return places;
}

GeoModel read_location_embeddings(const std::filesystem::path& file, const ReadOptions& options) {
  const auto rows = read_items({file}, options);
  GeoModel model;
  auto& [network, places, embeddings] = model.encoder;
  for (Item row; rows->next(row);) {
    if (!places.empty() && row.vector.size() != model.encoder.dimensions()) {
      ingest::reject(rows->place(), std::format("the vector has {} dimensions where {} are expected", row.vector.size(),
                                                model.encoder.dimensions()));
    }
    if (embeddings.size() + row.vector.size() > kMaxLocationValues)
      ingest::reject(rows->place(), std::format("location embeddings have at most {} values", kMaxLocationValues));
    places.push_back(ingest::require_location(row.meta, *rows, places.size()));
    embeddings.insert(embeddings.end(), row.vector.begin(), row.vector.end());
  }
  if (places.empty()) ingest::reject(file.string(), "there is no place in it");
  return model;
}

GeoModel read_geoclip(const std::filesystem::path& folder) {
  constexpr double kReach = 350;
  const std::filesystem::path gallery = folder / "gallery.csv";
  if (std::error_code ignored; !std::filesystem::exists(gallery, ignored)) {
    throw Error(
        ErrorCode::kNotFound,
        std::format("{} lacks gallery.csv: `./dev model geoclip FOLDER` makes GeoCLIP's folder", folder.string()));
  }
  const ingest::Tensors tensors(folder / "model.safetensors");
  GeoModel model{
      .projection = {{.layers = {tensors.layer("image_encoder.mlp.0"), tensors.layer("image_encoder.mlp.2")}}},
      .scale = std::exp(tensors.floats("logit_scale").at(0)),
      .coverage = read_places(gallery),
      .reach = kReach};
  for (std::size_t i = 0;; ++i) {
    const std::string name = std::format("location_encoder.LocEnc{}.", i);
    if (i > 0 && !tensors.has(name + "capsule.0.b")) return model;
    Branch& branch = model.encoder.network.emplace_back(tensors.floats(name + "capsule.0.b"));
    for (const char* layer : {"capsule.1", "capsule.3", "capsule.5", "head.0"})
      branch.layers.push_back(tensors.layer(name + layer));
  }
}

}  // namespace whyvec
