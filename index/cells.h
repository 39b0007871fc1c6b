// Cells, and the space that they lie in.
//
// A vector x (at unit length, under cosine) becomes the point y = R (x - centre), with R a rotation, and a query
// becomes z likewise. Every metric then ranks items by their closeness to the query,
//
//   z . y + offset(y)      where offset is -|y|^2 / 2 under cosine and l2, and centre . (x - centre) under dot.
//
// A row stores the residual of y from its cell's centroid as an SQ4 code. Centroids are exact SQ4 codes themselves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compute/gpu/gpu.h"
#include "compute/job.h"
#include "compute/kmeans.h"
#include "compute/quantisation/rotation.h"
#include "compute/quantisation/sq4.h"
#include "index/file.h"
#include "storage/records.h"

namespace whyvec::index {

// Calls visit(sequence number, bytes) for each item's vector, in sequence order. The bytes are from compute::narrow().
using VectorScan =
    std::function<void(const std::function<void(storage::SequenceNumber, std::string_view bytes)>& visit)>;

class Geometry {
 public:
  // `typical_length` is the items' root mean square length. Queries under dot are scaled to it.
  Geometry(Metric metric, std::span<const float> centre, float typical_length);

  Metric metric() const { return metric_; }
  std::size_t width() const { return rotation_.width(); }

  // Writes the point of factor * x, which has width() values.
  void place(std::span<const float> x, float factor, std::span<float> point) const;
  void place_item(std::span<const float> x, std::span<float> point) const;
  float query_factor(std::span<const float> query) const;
  float offset(std::span<const float> point) const;

  std::span<const float> centre() const { return centre_; }
  std::span<const float> rotated_centre() const { return rotated_centre_; }

 private:
  Metric metric_;
  std::span<const float> centre_;
  float typical_length_;
  compute::Rotation rotation_;
  std::vector<float> rotated_centre_;
};

class Cells {
 public:
  // Runs k-means on a sample of the vectors. There is always one cell at least.
  static IndexFile build(const VectorScan& scan, std::size_t items, std::size_t dimensions, Metric metric,
                         const Address& address, const compute::Job& job);

  // Builds cells for unit vectors under dot, when queries resemble `queries` and not the items. A hit must then extend
  // far in the query's direction, so centroids are placed at several distances along a few such directions.
  static IndexFile build_along(compute::MatrixView queries, const VectorScan& scan, std::size_t items,
                               const Address& address, const compute::Job& job);

  Cells(IndexFile file, Metric metric);

  // The number of cells that build() makes.
  static std::size_t count_for(std::size_t items);

  const IndexFile& file() const { return file_; }
  const Geometry& geometry() const { return geometry_; }
  std::size_t size() const { return squared_lengths_.size(); }

  // Cells are visited in descending order of z . centroid + bias. lift() returns that bias.
  compute::Sq4Rows centroids() const { return {sq4_.data(), factors_.data()}; }
  std::span<const std::uint8_t> binary_codes() const { return binary_codes_; }
  float lift(std::size_t cell) const { return factors_[cell].bias; }
  float squared_length(std::size_t cell) const { return squared_lengths_[cell]; }
  void centroid(std::size_t cell, std::span<float> out) const;
  compute::Matrix all_centroids() const;

  float radius() const { return measures_.radius; }      // The RMS distance of points from their centroids.
  float variance() const { return measures_.variance; }  // The mean of |y|^2.

  bool operator==(const Cells& other) const { return std::ranges::equal(sq4_, other.sq4_); }

  // The cells were made from items before this sequence number.
  storage::SequenceNumber sample_end() const { return measures_.sample_end; }

  const compute::NearestCentroid& nearest() const;

  struct OnGpu {
    compute::Sq4Rows centroids;
    const float* squared_lengths;
  };
  OnGpu on(compute::Gpu& gpu) const;

 private:
  struct Measures {
    float typical_length = 0;
    float radius = 0;
    float variance = 0;
    std::uint32_t unused = 0;
    storage::SequenceNumber sample_end = 0;
  };

  static IndexFile write(const Geometry& geometry, compute::Matrix centroids, compute::MatrixView sample,
                         Measures measures, bool lifts_wide_cells, const Address& address, const compute::Job& job);

  IndexFile file_;
  Measures measures_;
  Geometry geometry_;
  std::span<const std::uint8_t> sq4_;
  std::span<const compute::RowFactors> factors_;
  std::span<const std::uint8_t> binary_codes_;
  std::span<const float> squared_lengths_;
  mutable std::once_flag nearest_once_;
  mutable std::unique_ptr<compute::NearestCentroid> nearest_;
  compute::Resident resident_;
};

}  // namespace whyvec::index
