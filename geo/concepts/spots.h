// Places, gathered by where they are.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "whyvec/location.h"

namespace whyvec::concepts::geo {

struct Spots {
  std::vector<Location> places;
  std::vector<float> counts;  // Of the places that each stands for.

  bool operator==(const Spots&) const = default;
};

// Many sources write 0, 0 for "no fix", and a crowd there would outweigh every real place.
inline bool is_real(Location place) { return place != Location{}; }

// The different places. If there are over `most`, one of each cell of a grid stands for the others.
Spots spots_of(std::span<const Location> places, std::size_t most);

// The middle of its cell, in a grid of about this many km.
Location cell_of(Location place, double km);

// Those of all places, each once.
std::vector<Location> cells_of(std::span<const Location> places, double km);

// The scales of a set of places, in km. They let one recipe serve a city and the world.
struct Extent {
  explicit Extent(std::span<const Location> places);

  double widest = 0;
  double typical = 0;  // Between two places that differ.
  double finest = 0;   // The detail that so many places can teach.
  double spot = 0;     // Places this close are one.
};

}  // namespace whyvec::concepts::geo
