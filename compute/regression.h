#pragma once

#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::compute {

// Returns the w for which exp(features[i] . w) best predicts rates[i], by Poisson likelihood with a slight ridge.
std::vector<float> fit_rates(MatrixView features, std::span<const float> rates);

}  // namespace whyvec::compute
