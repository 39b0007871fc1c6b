#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "geo/concepts/training.h"

namespace whyvec::concepts::geo {

struct Material {
  Located located;
  std::vector<std::uint32_t> groups;  // The group of each located item, for split().
  Matrix sample;                      // A sample of all items.
  float input_length = 0;

  // Computes the concepts' starting directions, without using the located items at the positions `withheld`.
  std::function<Origins(std::span<const std::uint32_t> withheld)> origins;
};

struct Fit {
  GeoModel model;
  GeoReport report;
};

// Trains on a split of the items, evaluates and calibrates on the hold-out, and then trains on all items.
Fit fit(const Material& material, const GeoOptions& options, const compute::Job& job);

}  // namespace whyvec::concepts::geo
