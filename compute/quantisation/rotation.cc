#include "compute/quantisation/rotation.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "compute/dense.h"
#include "compute/random.h"

namespace whyvec::compute {

Rotation::Rotation(std::size_t dimensions)
    : first_signs_(round_up(dimensions, kHadamardSize)), second_signs_(first_signs_.size()) {
  Random random(dimensions);
  for (float& sign : first_signs_) sign = std::copysign(1.0F, random.symmetric());
  for (float& sign : second_signs_) sign = std::copysign(1.0F / kHadamardSize, random.symmetric());
}

void Rotation::apply(std::span<float> x) const {
  assert(x.size() == width());
  hadamard(first_signs_, x);
  // Interleave the runs to mix their values, and transform again.
  thread_local std::vector<float> scratch;
  scratch.assign(x.begin(), x.end());
  const float* value = scratch.data();
  const std::size_t runs = x.size() / kHadamardSize;
  for (std::size_t run = 0; run < runs; ++run) {
    for (std::size_t i = 0; i < kHadamardSize; ++i) x[i * runs + run] = *value++;
  }
  hadamard(second_signs_, x);
}

}  // namespace whyvec::compute
