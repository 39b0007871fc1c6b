#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/location.h"

namespace whyvec {

// weights x + bias
struct Layer {
  std::vector<float> weights;  // [outputs, inputs]
  std::vector<float> bias;

  std::size_t outputs() const { return bias.size(); }
  std::size_t inputs() const { return bias.empty() ? 0 : weights.size() / bias.size(); }
};

// Layers with ReLU between them. If it has frequencies b, their input is [cos 2π b v, sin 2π b v] of a location v.
struct Branch {
  std::vector<float> frequencies;  // [n, 3] for points on the sphere, or [n, 2] for the Equal Earth projection.
  std::vector<Layer> layers;
};

// The sum of its branches.
using Network = std::vector<Branch>;

// Embeds any location: by its network, or else between the nearest four of a table.
struct LocationEncoder {
  Network network;
  std::vector<Location> places;
  std::vector<float> embeddings;  // [places, dimensions]

  bool empty() const { return network.empty() && places.empty(); }
  std::size_t dimensions() const {
    return places.empty() ? network.at(0).layers.back().outputs() : embeddings.size() / places.size();
  }
};

// Items and locations meet in one subspace, each at unit length. Its axes are the concepts of the space `geo`.
struct GeoModel {
  Network projection;      // Of items.
  float input_length = 0;  // They are scaled to this first. 0: as given.
  LocationEncoder encoder;
  Layer basis;               // Projects its embeddings.
  bool unit_places = false;  // A place's concepts are read at unit length, since its length means nothing.

  // For each axis.
  std::vector<std::string> names;  // Empty where it has none.
  std::vector<float> item_mean;
  std::vector<float> item_deviation;
  std::vector<float> place_mean;
  std::vector<float> place_deviation;

  float scale = 1;    // A place's probability goes with exp(scale * score),
  float trust = 1;    // and among a store's own places its odds are then multiplied by this.
  double within = 0;  // The default of LocateOptions::within.

  std::vector<Location> coverage;  // Roughly where the training data lay.
  double reach = 0;                // Further than this many km from those, a place is unknown.
};

// As a store and an export keep it. docs/format.md specifies the bytes.
std::string to_bytes(const GeoModel& model);
GeoModel geo_model_from(std::string_view bytes);

}  // namespace whyvec
