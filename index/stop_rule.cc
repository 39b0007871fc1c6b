#include "index/stop_rule.h"

#include <algorithm>

#include "compute/select.h"

namespace whyvec::index {
namespace {

// k may exceed a depth by one, because a search by id also finds the item itself.
std::size_t depth_of(std::size_t k) {
  const auto& depths = StopRule::kDepths;
  return static_cast<std::size_t>(std::lower_bound(depths.begin() + 1, depths.end(), k - 1) - depths.begin());
}

}  // namespace

std::size_t StopRule::watched(std::size_t k) {
  return depth_of(k) < kDepths.size() ? std::max(k, kDepths[depth_of(k)]) : k;
}

bool StopRule::Test::may_stop() const { return std::ranges::max(limits) > compute::kNoScore; }

StopRule::Test StopRule::Model::test(std::size_t k, double recall) const {
  Test test{weights, {compute::kNoScore, compute::kNoScore}, far, farthest};
  const auto target = static_cast<std::size_t>(std::ranges::lower_bound(kTargets, recall) - kTargets.begin());
  const std::size_t depth = depth_of(k);
  if (target == kTargets.size() || depth == kDepths.size()) return test;
  for (const std::size_t which : {0U, 1U}) {
    const float limit = limits[depth][target][which];
    if (limit != 0) test.limits[which] = k < kDepths[1] ? std::min(limit, limits[0][target][which]) : limit;
  }
  return test;
}

}  // namespace whyvec::index
