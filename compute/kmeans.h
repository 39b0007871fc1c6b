#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/gpu/gpu.h"
#include "compute/job.h"
#include "compute/matrix.h"
#include "compute/quantisation/byte_matrix.h"

namespace whyvec::compute {

// Finds each point's nearest centroid: to within 8-bit rounding on the CPU, and with FAISS on a GPU.
class NearestCentroid {
 public:
  explicit NearestCentroid(MatrixView centroids);

  void assign(MatrixView points, std::span<std::uint32_t> nearest, const Job& job) const;

  // Writes each point's `count` nearest centroids in order, on this thread. There must be at least `count` centroids.
  void rank(MatrixView points, std::size_t count, std::span<std::uint32_t> nearest) const;

 private:
  Matrix centroids_;
  ByteMatrix scores_;
  Resident resident_;
};

// Returns `count` centroids. There must be at least `count` points.
Matrix kmeans(MatrixView points, std::size_t count, const Job& job);

}  // namespace whyvec::compute
