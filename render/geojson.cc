
#include <algorithm>
#include <cmath>
#include <format>

#include "compute/earth.h"
#include "whyvec/json.h"

namespace whyvec {
namespace {

// GeoJSON polygons must not cross 180°, so such a box is split in two.
void add_feature(std::string& out, const Bounds& b, std::string_view properties) {
  if (b.west >= 180) return add_feature(out, {b.south, b.west - 360, b.north, b.east - 360}, properties);
  std::format_to(std::back_inserter(out),
                 R"({0}{{"type":"Feature","properties":{{{1}}},"geometry":{{"type":"Polygon","coordinates":)"
                 "[[[{3:.9g},{2:.9g}],[{5:.9g},{2:.9g}],[{5:.9g},{4:.9g}],[{3:.9g},{4:.9g}],[{3:.9g},{2:.9g}]]]}}}}",
                 out.back() == '[' ? "" : ",", properties, b.south, b.west, b.north, std::min(b.east, 180.0));
  if (b.east > 180 + 1e-9) add_feature(out, {b.south, 180, b.north, b.east}, properties);
}

}  // namespace

std::string to_json(const ConceptMap& map) {
  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const auto lat = [&](std::size_t row) { return std::lerp(map.box.north, map.box.south, share(row, map.rows)); };
  const auto lon = [&](std::size_t column) {
    return map.box.west + share(column, map.columns) * compute::width_of(map.box);
  };
  std::string out = R"({"type":"FeatureCollection","features":[)";
  for (const auto& [name, values] : map.concepts) {
    const std::string named = R"("concept":)" + to_json(Value(name));
    for (std::size_t row = 0; row < map.rows; ++row) {
      const auto cells = std::span(values).subspan(row * map.columns, map.columns);
      for (std::size_t first = 0, end = 1; first < map.columns; first = end++) {
        const bool unknown = std::isnan(cells[first]);
        while (unknown && end < map.columns && std::isnan(cells[end])) ++end;
        add_feature(out, {lat(row + 1), lon(first), lat(row), lon(end)},
                    named + R"(,"activation":)" + (unknown ? "null" : std::format("{:.4f}", cells[first])));
      }
    }
  }
  return out + "]}";
}

}  // namespace whyvec
