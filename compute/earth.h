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
Location location_at(const Point& point);  // Of any length.
double squared_chord(const Point& a, const Point& b);

// Between km along the mean sphere, and the square of the unit sphere's chord.
double squared_chord_of(double km);
double km_of(double squared_chord);

// What is wrong, or nothing.
std::string flaw_in(Location location);
std::string flaw_in(const Area& area);

// In degrees, eastwards.
double width_of(const Bounds& box);

// Into [-180, 180].
double wrapped(double lon);

// An area that has no flaw.
class Region {
 public:
  explicit Region(const Area& area);

  // Holds all of it.
  const Bounds& bounds() const { return bounds_; }

  // False for NaN.
  bool contains(Location location) const { return in_bounds(location) && (is_box_ || in_circle(location)); }

  // Sets bit i if it contains location i.
  void mark(std::span<const Location> locations, std::span<std::uint64_t> bits) const;

  // Spread evenly over it. A point gives itself.
  std::vector<Location> sample(std::size_t count) const;

 private:
  bool in_bounds(Location location) const;
  bool in_circle(Location location) const;

  Area area_;
  bool is_box_;
  Bounds bounds_;
  Point centre_;
  double surely_in_;  // Squared chords.
  double surely_out_;
};

}  // namespace whyvec::compute
