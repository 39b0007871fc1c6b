// Areas of the Earth, and locations as points on the unit sphere.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "whyvec/location.h"

namespace whyvec::compute {

inline constexpr double kEarthRadius = 6371.0088;  // The mean, in km.

using Point = std::array<double, 3>;

Point point_of(Location location);
Location location_at(const Point& point);  // The point need not have unit length.
double squared_chord(const Point& a, const Point& b);

// These convert between km along the mean sphere and the squared chord on the unit sphere.
double squared_chord_of(double km);
double km_of(double squared_chord);

// These return why the argument is invalid, or an empty string if it is valid.
std::string flaw_in(Location location);
std::string flaw_in(const Area& area);

// The box's width from west to east, in degrees.
double width_of(const Bounds& box);

// Wraps a longitude into [-180, 180].
double wrapped(double lon);

// An Area, prepared for containment tests. The area must be valid: see flaw_in().
class Region {
 public:
  explicit Region(const Area& area);

  const Bounds& bounds() const { return bounds_; }

  // False for NaN.
  bool contains(Location location) const { return in_bounds(location) && (is_box_ || in_circle(location)); }

  // Sets bit i if it contains location i.
  void mark(std::span<const Location> locations, std::span<std::uint64_t> bits) const;

  // Returns `count` locations spread evenly over the region, or only the centre if the radius is 0.
  std::vector<Location> sample(std::size_t count) const;

 private:
  bool in_bounds(Location location) const;
  bool in_circle(Location location) const;

  Area area_;
  bool is_box_;
  Bounds bounds_;
  Point centre_;
  double surely_in_;  // Squared chords. Only between these two is the exact distance needed.
  double surely_out_;
};

}  // namespace whyvec::compute
