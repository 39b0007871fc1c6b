#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/gpu/gpu_index.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/quantisation/rotation.h"
#include "compute/quantisation/sq4.h"
#include "geo/concepts/spots.h"
#include "geo/concepts/subspace.h"
#include "whyvec/geo.h"

namespace whyvec::concepts::geo {

// The gallery of a store's own places is thinned to at most this many.
inline constexpr std::size_t kMostOwnPlaces = 100'000;

// The probability whose odds are `trust` times those of p.
inline double trusted(double p, double trust) { return trust * p / (1 - p + trust * p + 1e-300); }

// An index of places, as points of the subspace. A query scores the places of a few cells and estimates the rest.
// Immutable, and safe to share between threads.
class Gallery {
 public:
  // `spots` must not be empty. Points that `earlier` already has are reused, unless it is null.
  Gallery(const Subspace& subspace, Spots spots, const compute::Job& job, const Gallery* earlier = nullptr);

  struct Request {
    std::size_t k = 1;
    float scale = 1;
    float trust = 1;
    double within = 0;
    bool exact = false;
  };

  struct Found {
    std::uint32_t row = 0;
    float score = 0;
    double probability = 0;
  };

  // For each point, up to k places that are further than `within` from each other, the likeliest first.
  std::vector<std::vector<Found>> locate(MatrixView points, const Request& request, const compute::Job& job) const;

  const Spots& spots() const { return spots_; }  // By row.
  MatrixView points() const { return points_.view(); }

 private:
  // The rows that a query has scored. A delegate's mass also covers unscored rows.
  struct Scored {
    std::vector<std::uint32_t> rows;
    std::vector<float> scores;
    std::vector<float> masses;
    std::size_t own = 0;  // The number of leading rows that are not delegates.
  };

  std::size_t cells() const { return cell_starts_.empty() ? 0 : cell_starts_.size() - 1; }
  void sort_into_cells(const compute::Job& job, const Gallery* earlier);
  void quantise(const compute::Job& job);
  Scored score_all(std::span<const float> point) const;
  Scored score_some(std::span<const float> point, std::size_t k, std::span<const compute::GpuIndex::Near> best) const;
  std::vector<Found> choose(std::span<const float> point, Scored scored, const Request& request) const;

  Spots spots_;
  Matrix points_;
  std::vector<std::array<float, 3>> on_sphere_;

  // These are unused in a small gallery. The SQ4 codes hold each row's residual from its centroid.
  Matrix centroids_;
  std::vector<std::uint32_t> cell_starts_;
  std::vector<float> radii_;
  compute::Rotation rotation_;
  compute::AlignedVector<std::uint8_t> sq4_;
  std::vector<compute::RowFactors> factors_;
  compute::ByteMatrix cell_scores_{0, 1};
  struct Delegate {
    std::uint32_t row = 0;
    std::uint32_t cell = 0;
    float mass = 0;
  };
  std::vector<Delegate> delegates_;  // Sampled rows that represent their cell when it is not scanned.
  compute::Resident resident_;
};

}  // namespace whyvec::concepts::geo
