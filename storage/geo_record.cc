// The bytes of a geographic model.

#include "storage/coding.h"
#include "whyvec/geo_model.h"

namespace whyvec {
namespace {

using storage::MaybeConst;

constexpr std::string_view kSignature = "whyvec geo 1\n";

void fields(auto& io, MaybeConst<Network> auto& network) {
  io.count(network);
  for (auto& branch : network) {
    io(branch.frequencies);
    io.count(branch.layers);
    for (auto& layer : branch.layers) io(layer.weights, layer.bias);
  }
}

void fields(auto& io, MaybeConst<std::vector<Location>> auto& places) {
  io.count(places);
  for (auto& place : places) io(place.lat, place.lon);
}

void fields(auto& io, MaybeConst<GeoModel> auto& m) {
  fields(io, m.projection);
  fields(io, m.encoder.network);
  fields(io, m.encoder.places);
  io(m.encoder.embeddings, m.basis.weights, m.basis.bias, m.unit_places);
  io.count(m.names);
  for (auto& name : m.names) io(name);
  io(m.item_mean, m.item_deviation, m.place_mean, m.place_deviation);
  io(m.input_length, m.scale, m.trust, m.within, m.reach);
  fields(io, m.coverage);
}

}  // namespace

std::string to_bytes(const GeoModel& model) {
  storage::Encoder body;
  fields(body, model);
  return storage::sealed(kSignature, body.bytes());
}

GeoModel geo_model_from(std::string_view bytes) {
  storage::Decoder in(storage::unsealed(kSignature, bytes, "geographic model"));
  GeoModel model;
  fields(in, model);
  return model;
}

}  // namespace whyvec
