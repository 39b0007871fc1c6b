#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "compute/dense.h"
#include "compute/matrix.h"

namespace whyvec::concepts {

// The settings for the `step`-th update, counted from 1.
inline compute::AdamStep adam_step(std::size_t step, float rate) {
  constexpr float kBeta1 = 0.9F;
  constexpr float kBeta2 = 0.999F;
  const auto t = static_cast<float>(step);
  const float correction = std::sqrt(1 - std::pow(kBeta2, t));
  return {rate * correction / (1 - std::pow(kBeta1, t)), kBeta1, kBeta2, 1e-8F * correction};
}

// Weights that Adam trains. Threads may update different rows at once.
class Parameter {
 public:
  Parameter(std::size_t rows, std::size_t columns)
      : weights_(rows, columns), mean_(rows, columns), variance_(rows, columns) {}

  std::span<float> operator[](std::size_t row) { return weights_[row]; }
  std::span<const float> operator[](std::size_t row) const { return weights_[row]; }
  compute::MatrixView view() const { return weights_.view(); }
  std::span<float> values() { return weights_.values(); }

  void update(std::size_t row, std::span<const float> gradient, const compute::AdamStep& step) {
    compute::adam_update(step, gradient, mean_[row].data(), variance_[row].data(), weights_[row].data());
  }

 private:
  compute::Matrix weights_;
  compute::Matrix mean_;
  compute::Matrix variance_;
};

}  // namespace whyvec::concepts
