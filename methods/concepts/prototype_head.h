// Sparse prototypes (SIDE, arXiv 2507.19321). For a photo's features x, prototype k and label c:
//
//   z[k] = max ReLU(K[k] . (x - mean)) - max ReLU(-K[k] . (x - mean))     over the positions
//   P[c] = sigmoid(W[c] . z)                                              where W is 0 or more, and mostly 0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"

namespace whyvec::concepts {

struct Pooled {
  float z = 0;
  int highest = -1;  // The position of each maximum, if that is above 0.
  int lowest = -1;
};

struct PrototypeHead {
  std::vector<Pooled> pool(compute::MatrixView features) const;
  std::vector<float> probabilities(std::span<const Pooled> pooled) const;

  std::vector<float> mean;
  compute::Matrix kernels;  // K: [prototypes, channels]
  compute::Matrix weights;  // W: [labels, prototypes]
};

struct Labelled {
  compute::MatrixView features;  // [positions, channels]
  std::size_t label = 0;
};

struct HeadSizes {
  std::size_t labels = 0;
  std::size_t prototypes = 0;  // Before pruning.
  std::size_t per_label = 0;   // After pruning.
};

// Trains, prunes, fine-tunes and calibrates. Only prototypes that some label uses are returned.
PrototypeHead train_head(std::span<const Labelled> photos, const HeadSizes& sizes, std::uint64_t seed,
                         const compute::Job& job);

// The derivative of -[y log p + (1 - y) q^4 log(1 - q)] with respect to the logit, where q = max(p - 0.05, 0).
float asymmetric_derivative(float p, bool is_true);

}  // namespace whyvec::concepts
