#include "geo/concepts/holdout.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <ranges>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"
#include "geo/concepts/gallery.h"

namespace whyvec::concepts::geo {
namespace {

using compute::Job;

Matrix matrix_of(std::span<const compute::Floats> rows) {
  return compute::gather(rows.size(), [&](std::size_t i) { return rows[i]; });
}

GeoReport::Accuracy accuracy_of(std::span<const Location> guesses, std::span<const Location> truths) {
  assert(guesses.size() == truths.size());
  GeoReport::Accuracy accuracy{};
  for (std::size_t i = 0; i < truths.size(); ++i) {
    const double km = distance_between(guesses[i], truths[i]);
    for (std::size_t j = 0; j < accuracy.size(); ++j) accuracy[j] += km <= kAccuracyDistances[j] ? 1 : 0;
  }
  for (double& share : accuracy) share /= static_cast<double>(truths.size());
  return accuracy;
}

// Rounds to 1, 2 or 5 times a power of ten.
double round_figure(double value) {
  if (value < 1e-3) return 0;
  const double third = std::round(3 * std::log10(value));
  const double power = std::floor(third / 3);
  return std::array{1, 2, 5}[static_cast<std::size_t>(third - 3 * power)] * std::pow(10, power);
}

// The softmax scale that maximises the likelihood of the gallery place nearest to each true location.
float best_scale(const Gallery& gallery, MatrixView points, std::span<const Location> truths, const Job& job) {
  constexpr std::size_t kScales = 32;
  const auto scale_at = [](std::size_t i) { return std::exp2(static_cast<float>(i) / 4); };
  const compute::PlaceTree tree(gallery.spots().places);
  const std::size_t stride = compute::ceil_div(points.rows, 500);
  Matrix losses(points.rows / stride, kScales);
  job.parallel_for(losses.rows(), 32, [&](std::size_t first, std::size_t end) {
    const Matrix asked = compute::gather(end - first, [&](std::size_t i) { return points[(first + i) * stride]; });
    const Matrix scores = compute::product({asked.view()}, compute::transposed(gallery.points()), Job());
    std::vector<float> odds;
    for (std::size_t i = first; i < end; ++i) {
      const auto own = scores[i - first];
      const float best = std::ranges::max(own);
      const float right = own[tree.nearest(truths[i * stride], 1)[0].place];
      for (std::size_t s = 0; s < kScales; ++s) {
        odds.assign(own.begin(), own.end());
        compute::exponentiate(odds, scale_at(s), -scale_at(s) * best);
        losses[i][s] = std::log(compute::dot(odds, gallery.spots().counts)) + scale_at(s) * (best - right);
      }
    }
  });
  const std::vector<float> mean = Moments(losses.view()).mean;
  return scale_at(static_cast<std::size_t>(std::ranges::min_element(mean) - mean.begin()));
}

Calibration calibrate(const Gallery& gallery, MatrixView points, std::span<const Location> truths, const Job& job) {
  Calibration result{.scale = best_scale(gallery, points, truths, job)};
  const auto miss = [&](const Gallery::Found& found, std::size_t i) {
    return distance_between(gallery.spots().places[found.row], truths[i]);
  };
  std::vector<double> misses;
  for (const auto& found : gallery.locate(points, {.scale = result.scale}, job))
    misses.push_back(miss(found[0], misses.size()));
  std::ranges::sort(misses);
  result.within = round_figure(misses[misses.size() / 2] / 20);

  // `trust` corrects two biases: the gallery may have no place near the truth, and the best estimate is too high.
  const auto all = gallery.locate(points, {.k = 3, .scale = result.scale, .within = result.within}, job);
  const auto excess = [&](double trust) {
    double sum = -1;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (const auto& found : all[i])
        sum += trusted(found.probability, trust) - (miss(found, i) <= result.within ? 1 : 0);
    }
    return sum;
  };
  while (result.trust > 0.01F && excess(result.trust) > 0) result.trust *= 0.9F;
  return result;
}

}  // namespace

Split split(const Located& located, std::span<const std::uint32_t> groups, double share, std::uint64_t seed) {
  constexpr std::size_t kMostTested = 4000;
  const double spot = Extent(located.places).spot;
  std::map<std::pair<std::uint32_t, Location>, std::vector<std::uint32_t>> by_group;
  for (std::uint32_t i = 0; i < groups.size(); ++i)
    by_group[{groups[i], groups[i] == 0 ? cell_of(located.places[i], 10 * spot) : Location{}}].push_back(i);
  auto members = by_group | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  compute::Random(seed).shuffle(members);

  Split result;
  const auto add = [&](Located& part, std::uint32_t i) {
    part.vectors.push_back(located.vectors[i]);
    part.places.push_back(located.places[i]);
  };
  const std::size_t wanted =
      std::min(kMostTested, static_cast<std::size_t>(share * static_cast<double>(groups.size())));
  for (const auto& items : members) {
    const std::size_t held = result.withheld.size();
    if (held < wanted && 10 * (held + items.size()) <= 7 * groups.size()) {
      result.withheld.append_range(items);
    } else {
      for (const std::uint32_t i : items) add(result.training, i);
    }
  }
  const compute::PlaceTree seen(result.training.places);
  for (std::size_t i = 0; i < result.withheld.size(); i += 1 + result.withheld.size() / (2 * kMostTested)) {
    if (!seen.has_within(located.places[result.withheld[i]], spot)) add(result.test, result.withheld[i]);
  }
  return result;
}

Verdict judge(const Subspace& subspace, const Split& split, bool calibrates, const Job& job) {
  const Gallery gallery(subspace, spots_of(split.training.places, kMostOwnPlaces), job);
  const Matrix points = subspace.project_items(matrix_of(split.test.vectors).view());
  const std::span truths = split.test.places;
  const std::size_t count = truths.size();
  const auto calibrate_on = [&](std::size_t first, std::size_t end) {
    if (!calibrates) return Calibration{.scale = subspace.model().scale};
    return calibrate(gallery, points.view().slice(first, end), truths.subspan(first, end - first), job);
  };
  Verdict verdict{calibrate_on(0, count)};
  std::vector<Location> guesses;
  const auto test = [&](std::size_t first, std::size_t end, const Calibration& c) {
    for (const auto& found : gallery.locate(points.view().slice(first, end), {1, c.scale, c.trust, c.within}, job)) {
      const Location truth = truths[guesses.size()];
      const Location guess = guesses.emplace_back(gallery.spots().places[found[0].row]);
      verdict.claimed += found[0].probability / static_cast<double>(count);
      verdict.found += distance_between(guess, truth) <= c.within ? 1 / static_cast<double>(count) : 0;
    }
  };
  test(0, count / 2, calibrate_on(count / 2, count));
  test(count / 2, count, calibrate_on(0, count / 2));
  verdict.accuracy = accuracy_of(guesses, truths);
  return verdict;
}

GeoReport::Accuracy nearest_neighbour_accuracy(const Split& split, const Job& job) {
  constexpr std::size_t kPiece = 2048;
  const Matrix asked = matrix_of(split.test.vectors);
  const std::span known = split.training.vectors;
  std::vector<Location> guesses(asked.rows());
  std::vector<float> best(asked.rows(), std::numeric_limits<float>::lowest());
  for (std::size_t first = 0; first < known.size(); first += kPiece) {
    Matrix piece = matrix_of(known.subspan(first, std::min(kPiece, known.size() - first)));
    normalise(piece);
    const Matrix scores = compute::product({asked.view()}, compute::transposed(piece.view()), job);
    for (std::size_t i = 0; i < asked.rows(); ++i) {
      const auto top = std::ranges::max_element(scores[i]);
      if (*top <= best[i]) continue;
      best[i] = *top;
      guesses[i] = split.training.places[first + static_cast<std::size_t>(top - scores[i].begin())];
    }
    job.report("measuring the baselines", first + piece.rows(), known.size());
  }
  return accuracy_of(guesses, split.test.places);
}

GeoReport::Accuracy commonest_place_accuracy(const Split& split) {
  const Spots spots = spots_of(split.training.places, 1000);
  const auto points = spots.places | std::views::transform(compute::point_of) | std::ranges::to<std::vector>();
  const double chord = compute::squared_chord_of(Extent(split.training.places).typical / 300);
  const auto crowd = [&](Location place) {
    const compute::Point point = compute::point_of(place);
    float count = 0;
    for (std::size_t i = 0; i < points.size(); ++i)
      count += compute::squared_chord(point, points[i]) <= chord ? spots.counts[i] : 0;
    return count;
  };
  return accuracy_of(std::vector(split.test.places.size(), std::ranges::max(spots.places, {}, crowd)),
                     split.test.places);
}

}  // namespace whyvec::concepts::geo
