// Decides when a search has visited enough cells.
//
// A Poisson regression predicts, from the state of a search, the log of the share of true hits not yet found. The
// search stops when that falls to a limit, which calibration sets for each recall target. Queries that lie far from
// every centroid behave differently, so they have their own regression and limits.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "compute/gpu/warp.h"

namespace whyvec::index {

struct StopRule {
  static constexpr std::size_t kFeatures = 15;
  using Features = std::array<float, kFeatures>;

  // The feature that tells near from far: the log of the distance to the first cell, in cell radii.
  static constexpr std::size_t kRemoteness = 1;

  // Limits are calibrated at these values of k and these targets. Beyond either, a search visits every cell.
  static constexpr std::array<std::size_t, 6> kDepths = {1, 10, 30, 100, 300, 1000};
  static constexpr std::array<double, 7> kTargets = {0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99};

  // Returns how many best rows a search for k must track: k rounded up to a calibrated depth, since the rule holds only
  // at those. The minimum is ten, as fewer rows tell too little.
  static std::size_t watched(std::size_t k);

  // The rule for one k and one target. The arrays hold the near case, and then the far one.
  struct Test {
    std::array<Features, 2> weights{};
    std::array<float, 2> limits{};
    float far = 0;
    float farthest = 0;

    WHYVEC_ON_BOTH std::size_t case_of(const Features& features) const { return features[kRemoteness] > far ? 1 : 0; }

    WHYVEC_ON_BOTH float predict(const Features& features) const {
      const Features& of_case = weights[case_of(features)];
      float sum = 0;
      for (std::size_t i = 0; i < kFeatures; ++i) sum += of_case[i] * features[i];
      return features[kRemoteness] <= farthest ? sum : HUGE_VALF;
    }
    WHYVEC_ON_BOTH bool stops(const Features& features) const { return predict(features) <= limits[case_of(features)]; }
    bool may_stop() const;
  };

  struct Model {
    using Limits = std::array<float, 2>;  // 0: not calibrated.

    // The result's limits are minus infinity if the search must not stop early.
    Test test(std::size_t k, double recall) const;

    std::array<Features, 2> weights{};
    std::array<std::array<Limits, kTargets.size()>, kDepths.size()> limits{};
    float far = 0;
    float farthest = 0;  // A query that is more remote is unlike all calibration queries, and visits every cell.
  };

  struct Models {
    Model unfiltered;
    Model filtered;
  };

  Models of_cells;                  // For searches that only visit cells.
  Models with_pairs;                // For those that also follow neighbour pairs.
  std::uint32_t follows_pairs = 0;  // 1 if `with_pairs` is calibrated.
  std::uint32_t exact = 0;          // 1 if the store has no dictionary yet, or its quantised rows are too coarse.
};

}  // namespace whyvec::index
