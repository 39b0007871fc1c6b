#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::concepts {

// Spreads a few examples over a graph of nearest neighbours, to estimate the mean of the cluster that they belong to.
class Diffusion {
 public:
  // `rows` are centred. They must outlive this.
  explicit Diffusion(compute::MatrixView rows);

  // The mean of the rows, each weighted by how much of the seeds reaches it.
  std::vector<float> mean_around(std::span<const std::size_t> seeds) const;

 private:
  compute::MatrixView rows_;
  std::vector<std::vector<std::uint32_t>> neighbours_;  // Symmetric.
};

}  // namespace whyvec::concepts
