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

// With `west` above `east`, it runs across 180°.
struct Bounds {
  double south = -90;
  double west = -180;
  double north = 90;
  double east = 180;
};

// A point, all within `radius` km of it, or else a box.
struct Area {
  Location centre;
  double radius = 0;
  std::optional<Bounds> box;
};

// From the fields lat and lon, in any of the spellings that docs/geo.md lists. Throws kInvalidInput if they hold
// something else than coordinates.
std::optional<Location> location_of(const Metadata& meta);

// Whether a field has one of those spellings.
bool is_coordinate(std::string_view field);

// Along the shortest way over the ellipsoid, in km.
double distance_between(Location a, Location b);

}  // namespace whyvec
