#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "geo/concepts/training.h"

namespace whyvec::concepts::geo {

struct Material {
  Located located;
  std::vector<std::uint32_t> groups;  // For each of those, as split() takes them.
  Matrix sample;                      // Of all items.
  float input_length = 0;

  // Must learn nothing from the located items at these positions.
  std::function<Origins(std::span<const std::uint32_t> withheld)> origins;
};

struct Fit {
  GeoModel model;
  GeoReport report;
};

// Trains on a part of the items, to measure and calibrate on the rest, and then on them all.
Fit fit(const Material& material, const GeoOptions& options, const compute::Job& job);

}  // namespace whyvec::concepts::geo
