#include "geo/query/map.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numbers>

#include "compute/earth.h"
#include "compute/misuse.h"
#include "geo/query/search.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

constexpr double kKmPerDegree = compute::kEarthRadius * std::numbers::pi / 180;

// The bounding box with a margin, or the whole world if that box spans over 180° of longitude.
Bounds bounds_around(std::vector<Location> places, double km) {
  const auto [lowest, highest] = std::ranges::minmax(places);
  const double margin = 1.5 * km / kKmPerDegree;
  Bounds box{.south = std::max(-90.0, lowest.lat - margin), .north = std::min(90.0, highest.lat + margin)};
  std::ranges::sort(places, {}, &Location::lon);
  double widest_gap = -1;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double next = i + 1 < places.size() ? places[i + 1].lon : places[0].lon + 360;
    if (next - places[i].lon <= widest_gap) continue;
    widest_gap = next - places[i].lon;
    box.west = next;
    box.east = places[i].lon;
  }
  const double sideways = margin / std::cos(std::max(-box.south, box.north) * std::numbers::pi / 180);
  if (widest_gap - 2 * sideways < 180) return {};
  return {box.south, compute::wrapped(box.west - sideways), box.north, compute::wrapped(box.east + sideways)};
}

}  // namespace

ConceptMap map_concepts(const concepts::geo::Subspace& subspace, std::span<const std::string> concepts,
                        const MapOptions& options, const compute::Job& job) {
  const GeoModel& model = subspace.model();
  const double reach = options.reach.value_or(model.reach);
  require(reach > 0, "the reach is above 0 km");
  ConceptMap map{.box = options.box ? *options.box : bounds_around(model.coverage, reach), .columns = options.columns};
  const std::string flaw = compute::flaw_in(Area{.box = map.box});
  require(flaw.empty(), flaw);
  const double width = compute::width_of(map.box);
  const double height = map.box.north - map.box.south;
  require(width > 0 && height > 0 && map.columns > 0 && !concepts.empty(),
          "a map needs a concept, a width and a height");
  const auto columns = static_cast<double>(map.columns);
  const double rows = std::max(1.0, std::round(columns * height / width));
  require(rows * columns * static_cast<double>(concepts.size()) <= kMaxMapValues,
          std::format("a map has at most {} cells times concepts: use fewer columns", kMaxMapValues));
  map.rows = static_cast<std::size_t>(rows);

  std::vector<std::size_t> axes;
  for (const std::string& name : concepts) {
    const std::size_t axis = axes.emplace_back(find_axes(subspace, name)[0].k);
    map.concepts.push_back({model.names[axis].empty() ? std::to_string(axis) : model.names[axis],
                            std::vector(map.rows * map.columns, std::numeric_limits<float>::quiet_NaN())});
  }
  const auto draw = [&](std::size_t first, std::size_t end) {
    std::vector<std::size_t> cells;
    std::vector<Location> places;
    for (std::size_t cell = first; cell < end; ++cell) {
      const std::size_t row = cell / map.columns;
      const Location place{
          map.box.north - (static_cast<double>(row) + 0.5) * height / rows,
          compute::wrapped(map.box.west + (static_cast<double>(cell % map.columns) + 0.5) * width / columns)};
      if (!subspace.knows(place, reach)) continue;
      cells.push_back(cell);
      places.push_back(place);
    }
    const compute::Matrix activations = subspace.activations_of(subspace.embed(places).view());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      for (std::size_t j = 0; j < axes.size(); ++j) map.concepts[j].values[cells[i]] = activations[i][axes[j]];
    }
  };
  job.parallel_for(map.rows * map.columns, 1024, draw, "mapping");
  return map;
}

}  // namespace whyvec::query
