#include "compute/kmeans.h"

#include <faiss/Clustering.h>
#include <faiss/Index.h>

#include <algorithm>
#include <cassert>
#include <limits>
#include <optional>
#include <ranges>
#include <vector>

#include "compute/dense.h"
#include "compute/gpu/gpu_index.h"
#include "compute/select.h"

namespace whyvec::compute {
namespace {

constexpr int kIterations = 10;

// A faiss::Index that assigns points with NearestCentroid. That step takes most of the time of FAISS's k-means.
class Assigner final : public faiss::Index {
 public:
  Assigner(std::size_t dimensions, const Job& job) : faiss::Index(static_cast<faiss::idx_t>(dimensions)), job_(job) {}

  void add(faiss::idx_t n, const float* x) override {
    nearest_.emplace(view(n, x));
    ntotal = n;
  }

  void reset() override { ntotal = 0; }

  void search(faiss::idx_t n, const float* x, faiss::idx_t /*k*/, float* distances, faiss::idx_t* labels,
              const faiss::SearchParameters* /*parameters*/) const override {
    const MatrixView points = view(n, x);
    std::vector<std::uint32_t> nearest(points.rows);
    if (nearest_) nearest_->assign(points, nearest, job_);
    std::ranges::copy(nearest, labels);
    std::fill_n(distances, n, 0.0F);  // FAISS only logs them.
    job_.report("making cells", ++iteration_, kIterations);
  }

 private:
  MatrixView view(faiss::idx_t n, const float* x) const {
    return {x, static_cast<std::size_t>(n), static_cast<std::size_t>(d)};
  }

  const Job& job_;
  std::optional<NearestCentroid> nearest_;
  mutable std::uint64_t iteration_ = 0;
};

}  // namespace

NearestCentroid::NearestCentroid(MatrixView centroids)
    : centroids_(centroids.rows, centroids.columns), scores_(centroids.rows, centroids.columns) {
  std::copy_n(centroids.data, centroids_.values().size(), centroids_.values().begin());
  for (std::size_t c = 0; c < centroids.rows; ++c) scores_.set(c, centroids[c], -dot(centroids[c], centroids[c]) / 2);
}

void NearestCentroid::assign(MatrixView points, std::span<std::uint32_t> nearest, const Job& job) const {
  assert(nearest.size() >= points.rows);
  if (job.gpu() == nullptr) {
    job.parallel_for(points.rows, 2 * ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
      rank(points.slice(first, end), 1, nearest.subspan(first));
    });
    return;
  }
  const auto& index = resident_.get<GpuIndex>(*job.gpu(), this, [&] {
    const auto write = [&](std::size_t c, std::span<float> point) { std::ranges::copy(centroids_[c], point.begin()); };
    return GpuIndex({.width = centroids_.columns()}, centroids_.rows(), write, job);
  });
  std::ranges::transform(index.search(points, 1), nearest.begin(), [](const auto& found) { return found.at(0).row; });
}

void NearestCentroid::rank(MatrixView points, std::size_t count, std::span<std::uint32_t> nearest) const {
  assert(count <= centroids_.rows() && nearest.size() >= points.rows * count);
  thread_local AlignedVector<float> scores;
  scores.resize(ByteMatrix::kTile * scores_.stride());
  std::vector<std::uint32_t> best;
  for (std::size_t first = 0; first < points.rows; first += ByteMatrix::kTile) {
    const MatrixView tile = points.slice(first, std::min(first + ByteMatrix::kTile, points.rows));
    scores_.multiply(tile, scores.data());
    for (std::size_t i = 0; i < tile.rows; ++i) {
      select_largest(std::span(scores).subspan(i * scores_.stride(), scores_.stride()), count, kNoScore, 0, best);
      std::ranges::copy(best | std::views::take(count), &nearest[(first + i) * count]);
    }
  }
}

Matrix kmeans(MatrixView points, std::size_t count, const Job& job) {
  faiss::ClusteringParameters parameters;
  parameters.niter = kIterations;
  parameters.min_points_per_centroid = 1;  // Else FAISS prints a warning.
  parameters.max_points_per_centroid = static_cast<int>(ceil_div(points.rows, count));
  faiss::Clustering clustering(static_cast<int>(points.columns), static_cast<int>(count), parameters);
  Assigner assigner(points.columns, job);
  const ThreadBudget budget(job.threads());
  clustering.train(static_cast<faiss::idx_t>(points.rows), points.data, assigner);
  Matrix centroids(count, points.columns);
  std::ranges::copy(clustering.centroids, centroids.values().begin());
  return centroids;
}

}  // namespace whyvec::compute
