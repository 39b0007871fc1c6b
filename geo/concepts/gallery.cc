#include "geo/concepts/gallery.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/kmeans.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "compute/select.h"

namespace whyvec::concepts::geo {
namespace {

constexpr std::size_t kFewPlaces = 4096;
constexpr std::size_t kDelegates = 2;
constexpr float kRadiusWeight = 0.3F;

// How many of the most probable places are rescored exactly. Only these can be the centre of a result.
std::size_t projected_candidates(std::size_t k) { return 96 + 16 * k; }

Matrix points_of(const Subspace& subspace, std::span<const Location> places, const compute::Job& job,
                 const Gallery* earlier) {
  std::map<Location, std::size_t> known;
  for (std::size_t row = 0; earlier != nullptr && row < earlier->points().rows; ++row)
    known.emplace(earlier->spots().places[row], row);
  Matrix points(places.size(), subspace.axes());
  std::vector<Location> fresh;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < places.size(); ++row) {
    if (const auto found = known.find(places[row]); found != known.end()) {
      std::ranges::copy(earlier->points()[found->second], points[row].begin());
    } else {
      fresh.push_back(places[row]);
      rows.push_back(row);
    }
  }
  const auto project = [&](std::size_t first, std::size_t end) {
    const Matrix made = subspace.project_places(std::span(fresh).subspan(first, end - first));
    for (std::size_t i = first; i < end; ++i) std::ranges::copy(made[i - first], points[rows[i]].begin());
  };
  job.parallel_for(fresh.size(), 512, project, "encoding places");
  return points;
}

}  // namespace

Gallery::Gallery(const Subspace& subspace, Spots spots, const compute::Job& job, const Gallery* earlier)
    : spots_(std::move(spots)), points_(points_of(subspace, spots_.places, job, earlier)), rotation_(subspace.axes()) {
  if (points_.rows() > kFewPlaces) {
    sort_into_cells(job, earlier);
    quantise(job);
  }
  for (const Location place : spots_.places) {
    const auto [x, y, z] = compute::point_of(place);
    on_sphere_.push_back({static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
  }
}

void Gallery::sort_into_cells(const compute::Job& job, const Gallery* earlier) {
  const std::size_t size = points_.rows();
  const auto count = static_cast<std::size_t>(3 * std::sqrt(size));
  std::vector<std::uint32_t> order = compute::Random(0).permutation(size);
  const auto pick = [&](std::size_t rows) { return compute::gather(rows, [&](auto i) { return points_[order[i]]; }); };
  centroids_ = earlier != nullptr && 5 * earlier->cells() > 4 * count
                   ? earlier->centroids_
                   : compute::kmeans(pick(std::min(size, 40 * count)).view(), count, job);
  std::vector<std::uint32_t> cell_of(size);
  compute::NearestCentroid(centroids_.view()).assign(points_.view(), cell_of, job);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return cell_of[row]; });
  points_ = pick(size);
  const Spots before = spots_;
  cell_starts_.resize(centroids_.rows() + 1);
  for (std::size_t row = 0; row < size; ++row) {
    spots_.places[row] = before.places[order[row]];
    spots_.counts[row] = before.counts[order[row]];
    ++cell_starts_[cell_of[order[row]] + 1];
  }
  std::partial_sum(cell_starts_.begin(), cell_starts_.end(), cell_starts_.begin());
}

void Gallery::quantise(const compute::Job& job) {
  const std::size_t width = rotation_.width();
  sq4_.resize(points_.rows() * width / 2);
  factors_.resize(points_.rows());
  radii_.resize(cells());
  job.parallel_for(cells(), 1, [&](std::size_t cell, std::size_t /*end*/) {
    for (std::size_t row = cell_starts_[cell]; row < cell_starts_[cell + 1]; ++row) {
      std::vector<float> residual(width);
      compute::combine(1, points_[row], -1, centroids_[cell], residual);
      radii_[cell] = std::max(radii_[cell], std::sqrt(compute::dot(residual, residual)));
      rotation_.apply(residual);
      factors_[row].step = compute::encode_sq4(residual, &sq4_[row * width / 2]);
    }
  });
  cell_scores_ = compute::ByteMatrix(cells(), points_.columns());
  for (std::uint32_t cell = 0; cell < cells(); ++cell) {
    cell_scores_.set(cell, centroids_[cell], 0);
    // Rows are in random order within a cell, so this samples them in proportion to their counts.
    const auto counts =
        std::span(spots_.counts).subspan(cell_starts_[cell], cell_starts_[cell + 1] - cell_starts_[cell]);
    const float share = std::reduce(counts.begin(), counts.end()) / kDelegates;
    float ahead = share / 2;
    for (std::uint32_t i = 0; i < counts.size(); ++i) {
      ahead -= counts[i];
      while (ahead <= 0) {
        delegates_.push_back({cell_starts_[cell] + i, cell, share});
        ahead += share;
      }
    }
  }
}

Gallery::Scored Gallery::score_all(std::span<const float> point) const {
  Scored scored{std::vector<std::uint32_t>(points_.rows()), std::vector<float>(points_.rows()), spots_.counts,
                points_.rows()};
  std::iota(scored.rows.begin(), scored.rows.end(), 0U);
  compute::multiply_transposed(rows_of(point, point.size()), points_.view(), scored.scores.data());
  return scored;
}

// Scores the rows in `best`, or those of the best cells if it is empty. Delegates estimate all other rows.
Gallery::Scored Gallery::score_some(std::span<const float> point, std::size_t k,
                                    std::span<const compute::GpuIndex::Near> best) const {
  std::vector<float> of_cell(cell_scores_.stride());
  cell_scores_.multiply(rows_of(point, point.size()), of_cell.data());
  Scored scored;
  std::vector<float> lifts;  // For each row, its centroid's score.
  std::vector<bool> taken(points_.rows());
  const auto take = [&](std::uint32_t row, std::size_t cell, float mass) {
    scored.rows.push_back(row);
    scored.masses.push_back(mass);
    lifts.push_back(of_cell[cell]);
  };
  for (const compute::GpuIndex::Near& near : best) {
    const auto next_cell = std::ranges::upper_bound(cell_starts_, near.row) - cell_starts_.begin();
    take(near.row, static_cast<std::size_t>(next_cell - 1), spots_.counts[near.row]);
  }
  if (best.empty()) {
    // Favour cells with a large radius, whose best row can score further above the centroid.
    std::vector<float> priorities(cells());
    compute::combine(kRadiusWeight * std::ranges::max(of_cell), radii_, 1, of_cell, priorities);
    const std::size_t wanted = std::max<std::size_t>(points_.rows() / 40, 2000) + projected_candidates(k);
    std::vector<std::uint32_t> order;
    compute::select_largest(priorities, 1 + 2 * wanted * cells() / points_.rows(), compute::kNoScore, 0, order);
    for (const std::uint32_t cell : order) {
      for (std::uint32_t row = cell_starts_[cell]; row < cell_starts_[cell + 1]; ++row)
        take(row, cell, spots_.counts[row]);
      if (scored.rows.size() >= wanted) break;
    }
  }
  scored.own = scored.rows.size();
  for (const std::uint32_t row : scored.rows) taken[row] = true;
  for (const Delegate& delegate : delegates_) {
    if (!taken[delegate.row]) take(delegate.row, delegate.cell, delegate.mass);
  }
  std::vector<float> rotated(point.begin(), point.end());
  rotated.resize(rotation_.width());
  rotation_.apply(rotated);
  scored.scores.resize(scored.rows.size());
  compute::Sq4Query(rotated).score({sq4_.data(), factors_.data()}, scored.rows, scored.scores.data());
  compute::combine(1, scored.scores, 1, lifts, scored.scores);
  return scored;
}

std::vector<Gallery::Found> Gallery::choose(std::span<const float> point, Scored scored, const Request& request) const {
  auto& [rows, scores, masses, own] = scored;
  const float shift = -request.scale * std::ranges::max(scores);
  std::vector<float> odds = scores;
  compute::exponentiate(odds, request.scale, shift);
  std::ranges::transform(masses, odds, masses.begin(), std::multiplies{});
  std::vector<std::uint32_t> candidates;
  compute::select_largest(std::span(masses).first(own), projected_candidates(request.k), compute::kNoScore, 0,
                          candidates);
  for (const std::uint32_t i : candidates) compute::prefetch(points_[rows[i]]);
  for (const std::uint32_t i : candidates) {
    scores[i] = compute::dot(point, points_[rows[i]]);
    masses[i] = spots_.counts[rows[i]] * std::exp(std::clamp(request.scale * scores[i] + shift, -60.0F, 60.0F));
  }
  const double total = std::reduce(masses.begin(), masses.end(), 0.0);

  Matrix sphere(request.within > 0 ? 3 : 0, rows.size());
  for (std::size_t axis = 0; axis < sphere.rows(); ++axis)
    std::ranges::transform(rows, sphere[axis].begin(), [&](std::uint32_t row) { return on_sphere_[row][axis]; });
  const auto chord = static_cast<float>(compute::squared_chord_of(request.within));
  const auto around = [&](std::uint32_t i, bool take) {
    if (request.within > 0) return compute::sum_within(sphere.view(), on_sphere_[rows[i]], chord, masses, take);
    return masses[i];
  };

  // Lazy greedy selection: a result takes its neighbours' mass, so sums only fall and only the top is recomputed.
  std::vector<std::pair<float, std::uint32_t>> heap;
  heap.reserve(candidates.size());
  for (const std::uint32_t i : candidates) heap.emplace_back(around(i, false), i);
  std::vector<float> alone = masses;
  const auto less = [&](const auto& a, const auto& b) {
    return std::tuple(a.first, alone[a.second], b.second) < std::tuple(b.first, alone[b.second], a.second);
  };
  std::ranges::make_heap(heap, less);
  std::vector<Found> found;
  while (found.size() < request.k && !heap.empty()) {
    std::ranges::pop_heap(heap, less);
    auto& [sum, i] = heap.back();
    const bool claimed = masses[i] != alone[i];
    if (const float now = claimed ? sum : around(i, false); now < sum) {
      sum = now;
      std::ranges::push_heap(heap, less);
      continue;
    }
    if (!claimed) {
      const double p = std::min(1.0, around(i, true) / total);
      found.push_back({rows[i], scores[i], trusted(p, request.trust)});
    }
    heap.pop_back();
  }
  return found;
}

std::vector<std::vector<Gallery::Found>> Gallery::locate(MatrixView points, const Request& request,
                                                         const compute::Job& job) const {
  const bool exact = request.exact || cells() == 0 || projected_candidates(request.k) > compute::GpuIndex::kMostK;
  std::vector<std::vector<compute::GpuIndex::Near>> best(points.rows);
  if (job.gpu() != nullptr && !exact) {
    const auto write = [&](std::size_t row, std::span<float> out) { std::ranges::copy(points_[row], out.begin()); };
    const auto make = [&] {
      return compute::GpuIndex({.width = points.columns, .by_product = true, .half_precision = true}, points_.rows(),
                               write, job);
    };
    best = resident_.get<compute::GpuIndex>(*job.gpu(), this, make).search(points, compute::GpuIndex::kMostK);
  }
  std::vector<std::vector<Found>> found(points.rows);
  job.parallel_for(points.rows, 1, [&](std::size_t i, std::size_t /*end*/) {
    found[i] = choose(points[i], exact ? score_all(points[i]) : score_some(points[i], request.k, best[i]), request);
  });
  return found;
}

}  // namespace whyvec::concepts::geo
