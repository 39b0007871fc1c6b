// Evaluates and calibrates a model on held-out items.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "geo/concepts/subspace.h"
#include "geo/concepts/training.h"

namespace whyvec::concepts::geo {

struct Split {
  Located training;
  Located test;                         // Ordered by group. None shares a spot with a training item.
  std::vector<std::uint32_t> withheld;  // Positions of all items that are excluded from training.
};

// Holds out about this share of the items, in whole groups. Items of group 0 are grouped by location instead.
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

// Locates the test items among the training places. If `calibrates`, each half is calibrated on the other half.
Verdict judge(const Subspace& subspace, const Split& split, bool calibrates, const compute::Job& job);

GeoReport::Accuracy nearest_neighbour_accuracy(const Split& split, const compute::Job& job);
GeoReport::Accuracy commonest_place_accuracy(const Split& split);

}  // namespace whyvec::concepts::geo
