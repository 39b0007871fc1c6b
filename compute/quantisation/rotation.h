#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace whyvec::compute {

// A fixed pseudo-random rotation. It spreads any vector evenly over the dimensions, so that one step size suits them
// all. Index files depend on it.
class Rotation {
 public:
  explicit Rotation(std::size_t dimensions);

  // The dimensions, rounded up to a multiple of 128.
  std::size_t width() const { return first_signs_.size(); }

  // `x` has width() values: the vector, then zeros.
  void apply(std::span<float> x) const;

 private:
  std::vector<float> first_signs_;
  std::vector<float> second_signs_;
};

}  // namespace whyvec::compute
