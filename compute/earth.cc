#include "compute/earth.h"

#include <GeographicLib/Geodesic.hpp>
#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <numbers>

namespace whyvec {

double distance_between(Location a, Location b) {
  double metres = 0;
  GeographicLib::Geodesic::WGS84().Inverse(a.lat, a.lon, b.lat, b.lon, metres);
  return metres / 1000;
}

namespace compute {
namespace {

using std::numbers::pi;
constexpr double kDegree = pi / 180;

// The ellipsoid's radii of curvature, and so its distances, differ from the mean sphere's by at most this fraction.
constexpr double kFlattening = 0.006;

Bounds bounds_around(Location centre, double km) {
  const double angle = (1 + kFlattening) * km / kEarthRadius / kDegree;
  const Bounds band{.south = std::max(-90.0, centre.lat - angle), .north = std::min(90.0, centre.lat + angle)};
  if (band.south == -90 || band.north == 90) return band;
  const double half = std::asin(std::min(1.0, std::sin(angle * kDegree) / std::cos(centre.lat * kDegree))) / kDegree;
  return {band.south, wrapped(centre.lon - half), band.north, wrapped(centre.lon + half)};
}

}  // namespace

Point point_of(Location location) {
  const double lat = location.lat * kDegree;
  const double lon = location.lon * kDegree;
  return {std::cos(lat) * std::cos(lon), std::cos(lat) * std::sin(lon), std::sin(lat)};
}

Location location_at(const Point& point) {
  const auto [x, y, z] = point;
  return {std::atan2(z, std::hypot(x, y)) / kDegree, std::atan2(y, x) / kDegree};
}

double squared_chord(const Point& a, const Point& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

double squared_chord_of(double km) {
  return km >= pi * kEarthRadius ? 5 : std::pow(2 * std::sin(km / kEarthRadius / 2), 2);
}

double km_of(double squared_chord) { return 2 * kEarthRadius * std::asin(std::min(1.0, std::sqrt(squared_chord) / 2)); }

std::string flaw_in(Location location) {
  const auto [lat, lon] = location;
  if (std::abs(lat) <= 90) {
    if (std::abs(lon) <= 180) return {};
    return std::format("a longitude is from -180 to 180, not {}{}", lon,
                       lon > 180 && lon <= 360 ? ": take 360 from those above 180" : "");
  }
  const bool swapped = std::abs(lat) <= 180 && std::abs(lon) <= 90;
  return std::format("a latitude is from -90 to 90, not {}{}", lat,
                     swapped                 ? ": latitude and longitude look swapped"
                     : std::abs(lat) >= 1000 ? ": if a comma is its decimal mark, pass `decimal=comma`"
                                             : "");
}

std::string flaw_in(const Area& area) {
  if (!area.box) {
    if (area.radius >= 0 && std::isfinite(area.radius)) return flaw_in(area.centre);
    return std::format("a radius is 0 km or more, not {}", area.radius);
  }
  const auto [south, west, north, east] = *area.box;
  for (const Location corner : {Location{south, west}, Location{north, east}}) {
    if (std::string flaw = flaw_in(corner); !flaw.empty()) return flaw;
  }
  return south <= north ? "" : std::format("a box is south, west, north, east, and {} is north of {}", south, north);
}

double width_of(const Bounds& box) { return box.east - box.west + (box.west > box.east ? 360 : 0); }
double wrapped(double lon) { return std::abs(lon) <= 180 ? lon : std::remainder(lon, 360); }

Region::Region(const Area& area)
    : area_(area),
      is_box_(area.box.has_value()),
      bounds_(area.box ? *area.box : bounds_around(area.centre, area.radius)),
      centre_(point_of(area.centre)),
      surely_in_(squared_chord_of((1 - kFlattening) * area.radius)),
      surely_out_(squared_chord_of((1 + kFlattening) * area.radius) + 1e-24) {}

bool Region::in_bounds(Location location) const {
  const auto [south, west, north, east] = bounds_;
  const auto holds = [&](double lon) { return west <= east ? lon >= west && lon <= east : lon >= west || lon <= east; };
  if (!(location.lat >= south && location.lat <= north)) return false;  // NOLINT(readability-simplify-boolean-expr)
  // A pole has every longitude, and -180 is 180.
  return holds(location.lon) || std::abs(location.lat) == 90 || (std::abs(location.lon) == 180 && holds(-location.lon));
}

bool Region::in_circle(Location location) const {
  const double chord = squared_chord(centre_, point_of(location));
  return chord < surely_in_ || (chord <= surely_out_ && distance_between(area_.centre, location) <= area_.radius);
}

void Region::mark(std::span<const Location> locations, std::span<std::uint64_t> bits) const {
  for (std::size_t first = 0; first < locations.size(); first += 64) {
    std::uint64_t word = 0;  // A branch-free test of the latitude rejects most locations.
    for (std::size_t i = std::min<std::size_t>(64, locations.size() - first); i-- > 0;) {
      const double lat = locations[first + i].lat;
      word = word << 1U | (std::uint64_t{lat >= bounds_.south} & std::uint64_t{lat <= bounds_.north});
    }
    for (; word != 0; word &= word - 1) {
      const auto i = static_cast<unsigned>(std::countr_zero(word));
      bits[first / 64] |= std::uint64_t{contains(locations[first + i])} << i;
    }
  }
}

std::vector<Location> Region::sample(std::size_t count) const {
  if (!is_box_ && area_.radius == 0) return {area_.centre};
  std::vector<Location> points(count);
  for (std::size_t i = 0; i < count; ++i) {  // A Fibonacci lattice.
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(count);
    const double turn = std::fmod((static_cast<double>(i) + 0.5) * std::numbers::phi, 1);
    if (is_box_) {
      const double height = std::lerp(std::sin(bounds_.south * kDegree), std::sin(bounds_.north * kDegree), share);
      points[i] = {std::asin(height) / kDegree, wrapped(bounds_.west + turn * width_of(bounds_))};
    } else {
      const double km = km_of(share * std::min(4.0, squared_chord_of(area_.radius)));
      GeographicLib::Geodesic::WGS84().Direct(area_.centre.lat, area_.centre.lon, 360 * turn, 1000 * km, points[i].lat,
                                              points[i].lon);
    }
  }
  return points;
}

}  // namespace compute
}  // namespace whyvec
