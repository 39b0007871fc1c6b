// What training minimises. With z the items' points, y their places', and hats for unit length:
//
//   InfoNCE from items to places, on exp(log_scale) ẑ . ŷ
//   + divergence |mean ẑ - mean ŷ|²
//   + item_tie mean (z - target)² + place_tie mean (y - target)²      on the named axes
//   + drift mean |axis - origin|²                                     likewise
//   + free mean z²                                                    on the others
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "geo/concepts/network.h"

namespace whyvec::concepts::geo {

struct Weights {
  Network projection;
  Branch encoder;  // Its layers turn a place's features into an embedding. It may have none.
  Layer basis;     // Its bias stays 0.
  std::vector<float> log_scale;

  // The trainable tensors.
  std::vector<std::span<float>> tensors();
};

struct Examples {
  MatrixView items;
  MatrixView features;                      // Of the items' places.
  MatrixView targets;                       // For the first axes, which are the named ones.
  std::span<const std::uint8_t> same_spot;  // [items, items]. Items at one spot are not each other's negatives.
};

struct Penalties {
  float divergence = 1;
  float item_tie = 5;
  float place_tie = 1;
  float drift = 1;
  float free = 0;
  MatrixView origins;
};

// Returns the loss and writes its gradient, which must have the same shapes as the weights.
double loss_of(const Weights& weights, const Examples& examples, const Penalties& penalties, Weights& gradient,
               const compute::Job& job);

}  // namespace whyvec::concepts::geo
