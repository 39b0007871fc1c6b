#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "compute/gpu/gpu.h"
#include "compute/job.h"
#include "compute/matrix.h"

namespace whyvec::compute {

// A FAISS index of points on the job's GPU. Immutable, and safe to share between threads.
class GpuIndex {
 public:
  static constexpr std::size_t kMostK = 2048;  // FAISS's limit.

  struct Options {
    std::size_t width = 0;
    bool by_product = false;      // Rank by the inner product, and not by the distance.
    bool half_precision = false;  // If given, the index is an IVF, and a search reads the nearest `probes` cells.
    MatrixView centroids;         // If there are any, a search reads only the cells of the nearest `probes`.
    std::size_t probes = 0;
  };

  using WritePoint = std::function<void(std::size_t row, std::span<float> point)>;

  // Calls `write_point` for each row, in batches, on the job's threads.
  GpuIndex(const Options& options, std::size_t rows, const WritePoint& write_point, const Job& job);

  // The peak GPU memory per point while the index is built.
  static std::size_t bytes_a_row(const Options& options);

  // The batch size that fits in memory. FAISS keeps a copy of each query, and k candidates, for each probed cell.
  static std::size_t queries_at_once(Gpu& gpu, std::size_t width, std::size_t k, std::size_t probes);

  struct Near {
    float score = 0;  // The product, or minus half the squared distance.
    std::uint32_t row = 0;
  };

  // For each query, up to k rows, best first. k is at most kMostK.
  std::vector<std::vector<Near>> search(MatrixView queries, std::size_t k) const;

 private:
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<faiss::Index> index_;
  std::size_t probes_;
};

}  // namespace whyvec::compute
