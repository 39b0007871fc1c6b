#include "index/cells.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compute/dense.h"
#include "compute/floats.h"
#include "compute/quantisation/binary_codes.h"
#include "compute/random.h"
#include "concepts/autoencoder.h"

namespace whyvec::index {
namespace {

using compute::Matrix;

constexpr std::size_t kSamplesPerCell = 48;

// Draws a uniform sample of the vectors, normalised under cosine and padded to the width of a point.
Matrix draw_sample(const VectorScan& scan, Metric metric, std::size_t items, std::size_t dimensions) {
  Matrix sample(std::min(items, Cells::count_for(items) * kSamplesPerCell), compute::Rotation(dimensions).width());
  compute::Random random(0);
  std::size_t taken = 0;
  scan([&](storage::SequenceNumber /*sequence*/, std::string_view bytes) {
    if (items == 0) return;
    if (random.below(items--) >= sample.rows() - taken) return;
    const auto row = sample[taken++];
    compute::widen(bytes, row.first(dimensions));
    if (metric == Metric::kCosine) concepts::normalise(row);
  });
  return sample;
}

float ninth_decile(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::ssize(values) * 9 / 10;
  std::ranges::nth_element(values, place);
  return *place;
}

// Drops rows that are over ten times as long as most. A few such outliers would dominate every mean.
std::vector<std::span<float>> ordinary_rows(Matrix& sample) {
  std::vector<float> squared_lengths(sample.rows());
  for (std::size_t i = 0; i < sample.rows(); ++i) squared_lengths[i] = compute::dot(sample[i], sample[i]);
  const float most = 100 * ninth_decile(squared_lengths);
  std::vector<std::span<float>> rows;
  for (std::size_t i = 0; i < sample.rows(); ++i) {
    if (most == 0 || squared_lengths[i] <= most) rows.push_back(sample[i]);
  }
  return rows;
}

std::vector<float> mean_of(std::span<const std::span<float>> rows, std::size_t dimensions) {
  std::vector<double> mean(dimensions);
  for (const auto row : rows) {
    for (std::size_t i = 0; i < dimensions; ++i) mean[i] += row[i];
  }
  for (double& value : mean) value /= static_cast<double>(std::max<std::size_t>(1, rows.size()));
  return {mean.begin(), mean.end()};
}

float mean_square(std::span<const std::span<float>> rows) {
  double sum = 0;
  for (const auto row : rows) sum += compute::dot(row, row);
  return static_cast<float>(sum / static_cast<double>(std::max<std::size_t>(1, rows.size())));
}

// The mean squared distance of each centroid's points from it.
std::vector<float> spreads_of(compute::MatrixView points, compute::MatrixView centroids, const compute::Job& job) {
  const compute::NearestCentroid nearest(centroids);
  std::vector<std::uint32_t> cells(points.rows);
  nearest.assign(points, cells, job);
  std::vector<float> spreads(centroids.rows);
  std::vector<float> counts(centroids.rows);
  for (std::size_t i = 0; i < points.rows; ++i) {
    const std::uint32_t cell = cells[i];
    spreads[cell] += (compute::squared_distance(points[i], centroids[cell]) - spreads[cell]) / ++counts[cell];
  }
  return spreads;
}

}  // namespace

std::size_t Cells::count_for(std::size_t items) {
  const auto by_root = static_cast<std::size_t>(4 * std::sqrt(static_cast<double>(items)));
  return std::max<std::size_t>(1, std::min(by_root, items / kSamplesPerCell));
}

Geometry::Geometry(Metric metric, std::span<const float> centre, float typical_length)
    : metric_(metric),
      centre_(centre),
      typical_length_(typical_length),
      rotation_(centre.size()),
      rotated_centre_(width()) {
  place(centre, 2, rotated_centre_);
}

void Geometry::place(std::span<const float> x, float factor, std::span<float> point) const {
  compute::combine(factor, x.first(centre_.size()), -1, centre_, point);
  std::ranges::fill(point.subspan(centre_.size()), 0.0F);
  rotation_.apply(point);
}

void Geometry::place_item(std::span<const float> x, std::span<float> point) const {
  place(x, metric_ == Metric::kCosine ? concepts::input_scale(x, 1) : 1, point);
}

float Geometry::query_factor(std::span<const float> query) const {
  return metric_ == Metric::kL2 ? 1 : concepts::input_scale(query, metric_ == Metric::kCosine ? 1 : typical_length_);
}

float Geometry::offset(std::span<const float> point) const {
  return metric_ == Metric::kDot ? compute::dot(rotated_centre_, point) : -compute::dot(point, point) / 2;
}

IndexFile Cells::build(const VectorScan& scan, std::size_t items, std::size_t dimensions, Metric metric,
                       const Address& address, const compute::Job& job) {
  const std::size_t width = compute::Rotation(dimensions).width();
  storage::SequenceNumber end = 0;
  const auto noting_end = [&](const auto& visit) {
    scan([&](storage::SequenceNumber sequence, std::string_view bytes) {
      end = sequence + 1;
      visit(sequence, bytes);
    });
  };
  Matrix points = draw_sample(noting_end, metric, items, dimensions);
  const auto ordinary = ordinary_rows(points);
  const std::vector<float> centre = mean_of(ordinary, dimensions);
  Measures measures{.typical_length = std::sqrt(mean_square(ordinary)), .sample_end = end};
  const Geometry geometry(metric, centre, measures.typical_length);
  for (std::size_t i = 0; i < points.rows(); ++i) geometry.place(points[i], 1, points[i]);
  measures.variance = mean_square(ordinary);

  const std::size_t count = count_for(items);
  Matrix centroids = count > 1 ? compute::kmeans(points.view(), count, job) : Matrix(1, width);
  return write(geometry, std::move(centroids), points.view(), measures, metric == Metric::kDot, address, job);
}

IndexFile Cells::build_along(compute::MatrixView queries, const VectorScan& scan, std::size_t items,
                             const Address& address, const compute::Job& job) {
  constexpr std::size_t kTiers = 10;
  const std::size_t width = compute::Rotation(queries.columns).width();
  const std::vector<float> origin(queries.columns);
  const Geometry geometry(Metric::kDot, origin, 1);
  Matrix points = draw_sample(scan, Metric::kDot, items, queries.columns);
  for (std::size_t i = 0; i < points.rows(); ++i) geometry.place(points[i], 1, points[i]);
  Matrix rays(queries.rows, width);
  for (std::size_t i = 0; i < rays.rows(); ++i) geometry.place(queries[i], 1, rays[i]);
  const std::size_t wanted = compute::ceil_div(count_for(items), kTiers);
  if (wanted < rays.rows()) rays = compute::kmeans(rays.view(), wanted, job);
  for (std::size_t i = 0; i < rays.rows(); ++i) concepts::normalise(rays[i]);

  std::vector<std::uint32_t> nearest(points.rows());
  compute::NearestCentroid(rays.view()).assign(points.view(), nearest, job);
  std::vector<float> furthest(rays.rows(), 0.1F);
  for (std::size_t i = 0; i < points.rows(); ++i)
    furthest[nearest[i]] = std::max(furthest[nearest[i]], compute::dot(points[i], rays[nearest[i]]));
  Matrix centroids(kTiers * rays.rows(), width);
  for (std::size_t cell = 0; cell < centroids.rows(); ++cell) {
    const float share = 0.3F + 0.7F * static_cast<float>(cell % kTiers) / (kTiers - 1);
    compute::combine(share * furthest[cell / kTiers], rays[cell / kTiers], 0, centroids[cell], centroids[cell]);
  }
  return write(geometry, std::move(centroids), points.view(), {.typical_length = 1, .variance = 1}, false, address,
               job);
}

IndexFile Cells::write(const Geometry& geometry, Matrix centroids, compute::MatrixView sample, Measures measures,
                       bool lifts_wide_cells, const Address& address, const compute::Job& job) {
  const std::size_t count = centroids.rows();
  const std::size_t width = geometry.width();
  const std::span<const float> centre = geometry.centre();
  IndexWriter out(address, "cells");
  const auto sq4 = out.add<std::uint8_t>("sq4", count * width / 2);
  const auto factors = out.add<compute::RowFactors>("factors", count);
  const auto squared_lengths = out.add<float>("squared lengths", count);
  for (std::size_t cell = 0; cell < count; ++cell) {
    factors[cell].step = compute::encode_sq4(centroids[cell], &sq4[cell * width / 2]);
    compute::decode_sq4(&sq4[cell * width / 2], factors[cell].step, centroids[cell]);
    squared_lengths[cell] = compute::dot(centroids[cell], centroids[cell]);
  }
  const std::vector<float> spreads = spreads_of(sample, centroids.view(), job);
  const float widest = 10 * ninth_decile(spreads);  // Clipped, so that cells with outliers do not skew the mean.
  const float centre_length = compute::dot(centre, centre);
  for (std::size_t cell = 0; cell < count; ++cell) {
    factors[cell].bias = geometry.offset(centroids[cell]);
    measures.radius += (widest > 0 ? std::min(spreads[cell], widest) : spreads[cell]) / static_cast<float>(count);
    if (!lifts_wide_cells) continue;
    // Favour wide cells, whose best rows lie further above their mean. For items of equal length this gives l2's order.
    const float length = std::sqrt(centre_length + 2 * factors[cell].bias + squared_lengths[cell] + spreads[cell]);
    if (length > 0) factors[cell].bias += spreads[cell] / 2 * (measures.typical_length / length);
  }
  const auto binary_codes = out.add<std::uint8_t>("binary_codes", compute::binary_code_bytes(count, width));
  const std::vector<float> origin(width);
  for (std::size_t cell = 0; cell < count; ++cell)
    compute::put_binary_code(centroids[cell], origin, factors[cell].bias, cell, binary_codes.data());
  measures.radius = std::sqrt(measures.radius);
  out.add("centre", centre);
  out.add<Measures>("measures", 1)[0] = measures;
  return out.finish();
}

Cells::Cells(IndexFile file, Metric metric)
    : file_(std::move(file)),
      measures_(file_.array<Measures>("measures")[0]),
      geometry_(metric, file_.array<float>("centre").all(), measures_.typical_length),
      sq4_(file_.array<std::uint8_t>("sq4").all()),
      factors_(file_.array<compute::RowFactors>("factors").all()),
      binary_codes_(file_.array<std::uint8_t>("binary_codes").all()),
      squared_lengths_(file_.array<float>("squared lengths").all()) {}

void Cells::centroid(std::size_t cell, std::span<float> out) const {
  compute::decode_sq4(&sq4_[cell * geometry_.width() / 2], factors_[cell].step, out);
}

Matrix Cells::all_centroids() const {
  Matrix centroids(size(), geometry_.width());
  for (std::size_t cell = 0; cell < size(); ++cell) centroid(cell, centroids[cell]);
  return centroids;
}

const compute::NearestCentroid& Cells::nearest() const {
  std::call_once(nearest_once_,
                 [this] { nearest_ = std::make_unique<compute::NearestCentroid>(all_centroids().view()); });
  return *nearest_;
}

Cells::OnGpu Cells::on(compute::Gpu& gpu) const {
  return {{resident_.copy_of(gpu, sq4_), resident_.copy_of(gpu, factors_)}, resident_.copy_of(gpu, squared_lengths_)};
}

}  // namespace whyvec::index
