#include "concepts/diffusion.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "compute/dense.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/select.h"
#include "compute/sorted_vector.h"
#include "concepts/autoencoder.h"

namespace whyvec::concepts {

Diffusion::Diffusion(compute::MatrixView rows) : rows_(rows), neighbours_(rows.rows) {
  constexpr std::size_t kNeighbours = 10;
  constexpr std::size_t kTile = compute::ByteMatrix::kTile;
  compute::ByteMatrix units(rows.rows, rows.columns);
  std::vector<float> unit(rows.columns);
  for (std::size_t i = 0; i < rows.rows; ++i) {
    compute::combine(input_scale(rows[i], 1), rows[i], 0, rows[i], unit);
    units.set(i, unit, 0);
  }
  compute::Matrix products(kTile, units.stride());
  std::vector<std::uint32_t> nearest;
  for (std::uint32_t i = 0; i < rows.rows; ++i) {
    if (i % kTile == 0) units.multiply(rows.slice(i, std::min(i + kTile, rows.rows)), products.values().data());
    products[i % kTile][i] = compute::kNoScore;
    compute::select_largest(products[i % kTile], kNeighbours, compute::kNoScore, 0, nearest);
    for (const std::uint32_t j : nearest | std::views::take(kNeighbours)) {
      compute::insert_sorted(neighbours_[i], std::array{j});
      compute::insert_sorted(neighbours_[j], std::array{i});
    }
  }
}

std::vector<float> Diffusion::mean_around(std::span<const std::size_t> seeds) const {
  constexpr int kSteps = 15;
  constexpr float kDamping = 0.9F;
  // Personalised PageRank, divided by each row's degree so that hubs gain nothing.
  std::vector<float> mass(rows_.rows);
  std::vector<float> next(rows_.rows);
  for (int step = 0; step < kSteps; ++step) {
    for (std::size_t i = 0; i < rows_.rows; ++i) {
      float sum = 0;
      for (const std::uint32_t j : neighbours_[i]) sum += mass[j];
      next[i] = kDamping * sum / static_cast<float>(std::max(1UZ, neighbours_[i].size()));
    }
    for (const std::size_t seed : seeds) next[seed] += 1;
    mass.swap(next);
  }
  // A seed counts no more than the rows that it reaches best.
  for (const std::size_t seed : seeds) mass[seed] = 0;
  const float most = std::ranges::max(mass);
  for (const std::size_t seed : seeds) mass[seed] = most;
  const float total = std::ranges::fold_left(mass, 1e-30F, std::plus{});
  std::vector<float> mean(rows_.columns);
  for (std::size_t i = 0; i < rows_.rows; ++i) compute::combine(1, mean, mass[i] / total, rows_[i], mean);
  return mean;
}

}  // namespace whyvec::concepts
