// Judges and calibrates a model on items that its training did not see.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "geo/concepts/subspace.h"
#include "geo/concepts/training.h"

namespace whyvec::concepts::geo {

struct Split {
  Located training;
  Located test;                         // Group by group. None is at a spot of the training items.
  std::vector<std::uint32_t> withheld;  // Positions of all that is not for training.
};

// Holds out whole groups, and about this share of the items. An item of group 0 is grouped with those around it.
Split split(const Located& located, std::span<const std::uint32_t> groups, double share, std::uint64_t seed);

struct Calibration {
  float scale = 1;
  float trust = 1;
  double within = 0;
};

struct Verdict {
  Calibration calibration;  // On all test items.
  GeoReport::Accuracy accuracy{};
  double claimed = 0;
  double found = 0;
};

// Locates each half of the test items among the training places, calibrated on the other half, or else not at all.
Verdict judge(const Subspace& subspace, const Split& split, bool calibrates, const compute::Job& job);

GeoReport::Accuracy nearest_neighbour_accuracy(const Split& split, const compute::Job& job);
GeoReport::Accuracy commonest_place_accuracy(const Split& split);

}  // namespace whyvec::concepts::geo
