#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/location.h"

namespace whyvec {

// An affine layer: weights x + bias.
struct Layer {
  std::vector<float> weights;  // [outputs, inputs]
  std::vector<float> bias;

  std::size_t outputs() const { return bias.size(); }
  std::size_t inputs() const { return bias.empty() ? 0 : weights.size() / bias.size(); }
};

// An MLP with ReLU. With frequencies b, its input is the Fourier features [cos 2π b v, sin 2π b v] of location v.
struct Branch {
  std::vector<float> frequencies;  // [n, 3] for points on the sphere, or [n, 2] for the Equal Earth projection.
  std::vector<Layer> layers;
};

// A network's output is the sum of its branches' outputs.
using Network = std::vector<Branch>;

// Embeds a location with the network, or else by interpolating between the four nearest places of a table.
struct LocationEncoder {
  Network network;
  std::vector<Location> places;
  std::vector<float> embeddings;  // [places, dimensions]

  bool empty() const { return network.empty() && places.empty(); }
  std::size_t dimensions() const {
    return places.empty() ? network.at(0).layers.back().outputs() : embeddings.size() / places.size();
  }
};

// Projects items and locations to unit vectors in a shared subspace, whose axes are the concepts of the space `geo`.
struct GeoModel {
  Network projection;      // Maps item embeddings to the subspace.
  float input_length = 0;  // Item embeddings are first scaled to this length. 0: not scaled.
  LocationEncoder encoder;
  Layer basis;               // Maps location embeddings to the subspace.
  bool unit_places = false;  // Normalise a place before reading its concepts, since its length means nothing.

  // These five have one entry for each axis.
  std::vector<std::string> names;  // Empty for an unnamed axis.
  std::vector<float> item_mean;
  std::vector<float> item_deviation;
  std::vector<float> place_mean;
  std::vector<float> place_deviation;

  float scale = 1;    // A place's probability is proportional to exp(scale * score).
  float trust = 1;    // Multiplies a place's odds, when the gallery is the store's own places.
  double within = 0;  // The default of LocateOptions::within.

  std::vector<Location> coverage;  // The approximate locations of the training data.
  double reach = 0;                // A place further than this many km from `coverage` is unknown.
};

// Serialises the model as stores and exports do. docs/format.md specifies the bytes.
std::string to_bytes(const GeoModel& model);
GeoModel geo_model_from(std::string_view bytes);

}  // namespace whyvec
