#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "whyvec/location.h"

namespace whyvec::compute {

// Finds the places nearest to a location. Immutable, and safe to share between threads.
class PlaceTree {
 public:
  explicit PlaceTree(std::span<const Location> places);

  struct Near {
    std::uint32_t place = 0;
    double km = 0;  // On the mean sphere.
  };

  // Up to `count`, nearest first.
  std::vector<Near> nearest(Location location, std::size_t count) const;

  bool has_within(Location location, double km) const;

 private:
  struct Tree;
  std::shared_ptr<const Tree> tree_;
};

}  // namespace whyvec::compute
