// Eigen over OpenBLAS, on the caller's thread unless there is a job.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"

namespace whyvec::compute {

// out[i * b.rows + j] = a[i] . b[j]
void multiply_transposed(MatrixView a, MatrixView b, float* out);

struct Factor {
  MatrixView matrix;
  bool transposed = false;
};

inline Factor transposed(MatrixView matrix) { return {matrix, true}; }

// Returns a b, computed on the job's threads. The result does not depend on their number.
Matrix product(Factor a, Factor b, const Job& job);

// Returns a square orthonormal matrix whose first rows are as near as possible to `rows`.
Matrix nearest_rotation(MatrixView rows);

// The matrix must be symmetric and positive definite.
Matrix inverse(Matrix matrix);

// Row i of the result has each row's coordinate along their i-th principal component.
Matrix principal_components(Matrix rows, std::size_t count);

// Returns the w for which exp(features[i] . w) best predicts rates[i], by Poisson likelihood with a slight ridge.
std::vector<float> fit_rates(MatrixView features, std::span<const float> rates);

// Solves A x = b by conjugate gradients, where apply(x, out) writes A x. A is symmetric and positive definite.
using LinearMap = std::function<void(std::span<const float> x, std::span<float> out)>;
std::vector<float> solve_symmetric(const LinearMap& apply, std::span<const float> b, int most_steps);

}  // namespace whyvec::compute
