#pragma once

#include <functional>

#include "compute/gpu/warp.h"

namespace whyvec::testing {

// Runs `body` for each lane of one warp, as fibers of this thread. Aborts if they do not all meet at each barrier.
void run_warp(unsigned lanes, const std::function<void(const compute::Warp&)>& body);

}  // namespace whyvec::testing
