#pragma once

#include <optional>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec {

// In degrees, on WGS 84.
struct Location {
  double lat = 0;
  double lon = 0;

  auto operator<=>(const Location&) const = default;
};

// A bounding box. If `west` is greater than `east`, it crosses the 180° meridian.
struct Bounds {
  double south = -90;
  double west = -180;
  double north = 90;
  double east = 180;
};

// The circle of `radius` km around `centre`, or `box` if that is set.
struct Area {
  Location centre;
  double radius = 0;
  std::optional<Bounds> box;
};

// Reads a location from the fields lat and lon, in any spelling that docs/geo.md lists. Throws kInvalidInput if they do
// not hold coordinates.
std::optional<Location> location_of(const Metadata& meta);

// Returns whether a field's name is one of those spellings.
bool is_coordinate(std::string_view field);

// Returns the geodesic distance on the ellipsoid, in km.
double distance_between(Location a, Location b);

}  // namespace whyvec
