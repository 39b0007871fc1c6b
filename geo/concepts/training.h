#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compute/floats.h"
#include "geo/concepts/network.h"
#include "whyvec/geo.h"

namespace whyvec::concepts::geo {

struct Located {
  std::vector<compute::Floats> vectors;
  std::vector<Location> places;
};

// The concepts' names and starting directions.
struct Origins {
  std::vector<std::string> names;
  Matrix directions;  // Unit vectors in the items' embedding space.
};

struct Recipe {
  MatrixView sample;  // Of all items, located or not.
  float input_length = 0;
  const GeoModel& start;          // As in GeoOptions.
  bool keeps_projection = false;  // Reuse the projection of `start`.
  bool concepts = true;
  std::size_t steps = 0;
  std::uint64_t seed = 0;
  std::string_view stage;
};

struct Trained {
  GeoModel model;  // Not calibrated.
  std::vector<GeoReport::Concept> concepts;
};

// `located` may be empty if the recipe has 0 steps.
Trained train(const Located& located, const Origins& origins, const Recipe& recipe, const compute::Job& job);

}  // namespace whyvec::concepts::geo
