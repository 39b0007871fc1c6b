#include "compute/kmeans.h"

#include <faiss/Clustering.h>
#include <faiss/Index.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "compute/dense.h"
#include "compute/select.h"

namespace whyvec::compute {
namespace {

constexpr int kIterations = 10;

// FAISS's k-means spends its time in the index that assigns points. This one does so in 8 bits.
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
    job_.parallel_for(points.rows, 8 * ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
      if (nearest_) nearest_->assign(points.slice(first, end), std::span(nearest).subspan(first));
    });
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

NearestCentroid::NearestCentroid(MatrixView centroids) : scores_(centroids.rows, centroids.columns) {
  for (std::size_t c = 0; c < centroids.rows; ++c) scores_.set(c, centroids[c], -dot(centroids[c], centroids[c]) / 2);
}

void NearestCentroid::assign(MatrixView points, std::span<std::uint32_t> nearest) const {
  thread_local AlignedVector<float> scores;
  scores.resize(ByteMatrix::kTile * scores_.stride());
  std::vector<std::uint32_t> best;
  for (std::size_t first = 0; first < points.rows; first += ByteMatrix::kTile) {
    const MatrixView tile = points.slice(first, std::min(first + ByteMatrix::kTile, points.rows));
    scores_.multiply(tile, scores.data());
    for (std::size_t i = 0; i < tile.rows; ++i) {
      select_largest(std::span(scores).subspan(i * scores_.stride(), scores_.stride()), 1, kNoScore, 0, best);
      nearest[first + i] = best.at(0);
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
