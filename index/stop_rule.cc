#include "index/stop_rule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/select.h"

namespace whyvec::index {

float StopRule::Model::predict(const Features& features) const {
  return std::inner_product(weights.begin(), weights.end(), features.begin(), 0.0F);
}

float StopRule::Model::limit(std::size_t k, double recall) const {
  const auto target = static_cast<std::size_t>(std::ranges::lower_bound(kTargets, recall) - kTargets.begin());
  if (!calibrated || target == kTargets.size()) return compute::kNoScore;
  const float depth = std::log(static_cast<float>(k) / kDepths[0]) / std::log(float{kDepths[1]} / kDepths[0]);
  return std::lerp(limits[0][target], limits[1][target], std::clamp(depth, 0.0F, 1.0F));
}

}  // namespace whyvec::index
