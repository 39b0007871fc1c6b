// Distinct places, with their multiplicities.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "whyvec/location.h"

namespace whyvec::concepts::geo {

struct Spots {
  std::vector<Location> places;
  std::vector<float> counts;  // How many input places each one represents.

  bool operator==(const Spots&) const = default;
};

// Many sources write 0, 0 for "no GPS fix". Those items would outweigh every real place.
inline bool is_real(Location place) { return place != Location{}; }

// Deduplicates the places. If more than `most` remain, keeps one for each cell of an ever coarser grid.
Spots spots_of(std::span<const Location> places, std::size_t most);

// The centre of the place's cell, in a grid of about this many km.
Location cell_of(Location place, double km);

// The centres of the cells that contain any of the places.
std::vector<Location> cells_of(std::span<const Location> places, double km);

// The length scales of a set of places, in km. With them, the same training works for a city and for the world.
struct Extent {
  explicit Extent(std::span<const Location> places);

  double widest = 0;
  double typical = 0;  // Between two places that differ.
  double finest = 0;   // The smallest detail that can be learned from this many places.
  double spot = 0;     // Places this close count as the same.
};

}  // namespace whyvec::concepts::geo
