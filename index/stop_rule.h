// Decides when a search has visited enough cells.
//
// A Poisson regression predicts, from the state of a search, the log of the share of true hits that it has yet to
// find. The search stops once that falls to a limit, which calibration sets for each recall target.
#pragma once

#include <array>
#include <cstddef>

#include "compute/warp.h"

namespace whyvec::index {

struct StopRule {
  static constexpr std::size_t kFeatures = 10;
  using Features = std::array<float, kFeatures>;

  // Limits are calibrated at these values of k and these targets. Beyond either, a search visits every cell.
  static constexpr std::array<std::size_t, 6> kDepths = {1, 10, 30, 100, 300, 1000};
  static constexpr std::array<double, 7> kTargets = {0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99};

  // The rule holds only at its own depths, so a search watches the best rows down to the next one. Fewer than ten
  // tell too little.
  static std::size_t watched(std::size_t k);

  WHYVEC_ON_BOTH static float predict(const Features& weights, const Features& features) {
    float sum = 0;
    for (std::size_t i = 0; i < kFeatures; ++i) sum += weights[i] * features[i];
    return sum;
  }

  struct Model {
    Features weights{};
    std::array<std::array<float, kTargets.size()>, kDepths.size()> limits{};  // 0: not calibrated.

    float predict(const Features& features) const { return StopRule::predict(weights, features); }

    // Minus infinity where no search may stop early.
    float limit(std::size_t k, double recall) const;
  };

  Model unfiltered;
  Model filtered;
};

}  // namespace whyvec::index
