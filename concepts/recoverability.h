#pragma once

#include <cstddef>
#include <span>

#include "compute/sparse.h"

namespace whyvec::concepts {

// How well a linear model predicts pairs' scores from their explanation vectors: R^2 on the last fifth, after fitting
// the rest. The ridge is chosen on a fifth of that rest. There must be 25 pairs at least.
double recoverability(std::span<const compute::SparseVector> explanations, std::span<const float> scores,
                      std::size_t concepts);

}  // namespace whyvec::concepts
