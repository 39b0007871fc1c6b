#include "geo/concepts/spots.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compute/earth.h"
#include "compute/random.h"

namespace whyvec::concepts::geo {
namespace {

using compute::Point;

Point grid_point(Location place, double km) {
  Point point = compute::point_of(place);
  const double side = km / compute::kEarthRadius;
  for (double& value : point) value = km > 0 ? (std::floor(value / side) + 0.5) * side : value;
  return point;
}

Spots gather(const Spots& spots, double km) {
  std::vector<std::pair<Point, std::size_t>> cells(spots.places.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = {grid_point(spots.places[i], km), i};
  std::ranges::sort(cells);
  Spots gathered;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i == 0 || cells[i].first != cells[i - 1].first) {
      gathered.places.push_back(spots.places[cells[i].second]);
      gathered.counts.push_back(0);
    }
    gathered.counts.back() += spots.counts[cells[i].second];
  }
  return gathered;
}

}  // namespace

Spots spots_of(std::span<const Location> places, std::size_t most) {
  Spots spots = gather({{places.begin(), places.end()}, std::vector<float>(places.size(), 1)}, 0);
  for (int doublings = 0; spots.places.size() > most; ++doublings) spots = gather(spots, std::ldexp(0.05, doublings));
  return spots;
}

Location cell_of(Location place, double km) { return compute::location_at(grid_point(place, km)); }

std::vector<Location> cells_of(std::span<const Location> places, double km) {
  std::vector<Location> cells = gather({{places.begin(), places.end()}, std::vector<float>(places.size())}, km).places;
  for (Location& cell : cells) cell = cell_of(cell, km);
  return cells;
}

Extent::Extent(std::span<const Location> places) {
  compute::Random random(0);
  std::vector<double> distances;
  for (int pair = 0; pair < 4000; ++pair) {
    const Point a = compute::point_of(places[random.below(places.size())]);
    const Point b = compute::point_of(places[random.below(places.size())]);
    if (a != b) distances.push_back(compute::km_of(compute::squared_chord(a, b)));
  }
  if (distances.empty()) distances.push_back(1);
  std::ranges::sort(distances);
  widest = distances.back();
  typical = distances[distances.size() / 2];
  finest = 1.5 * typical / std::sqrt(static_cast<double>(places.size()));
  spot = std::min(0.1, typical / 100);
}

}  // namespace whyvec::concepts::geo
