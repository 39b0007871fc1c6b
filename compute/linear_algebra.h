// Eigen over OpenBLAS, on the caller's thread.
#pragma once

#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::compute {

// out[i * b.rows + j] = a[i] . b[j]
void multiply_transposed(MatrixView a, MatrixView b, float* out);

// Returns the w for which exp(features[i] . w) best predicts rates[i], by Poisson likelihood with a slight ridge.
std::vector<float> fit_rates(MatrixView features, std::span<const float> rates);

}  // namespace whyvec::compute
