#include "methods/concepts/anchoring.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/random.h"

namespace whyvec::concepts {
namespace {

using compute::combine;
using compute::ConceptNumber;
using compute::Matrix;
using compute::MatrixView;

// Minimises x' gram x / 2 - b' x for each column b of `targets` at once, by coordinate descent. A small ridge term
// handles linearly dependent rows.
Matrix least_squares(MatrixView gram, MatrixView targets, bool non_negative) {
  Matrix x(targets.rows, targets.columns);
  std::vector<ConceptNumber> used;  // The rows of x that are not all 0.
  std::vector<float> weights;
  std::vector<float> row(targets.columns);
  for (int sweep = 0; sweep < 150; ++sweep) {
    float moved = 0;
    for (ConceptNumber k = 0; std::size_t{k} < gram.rows; ++k) {
      if (gram[k][k] <= 0) continue;
      std::erase(used, k);
      weights.clear();
      for (const ConceptNumber j : used) weights.push_back(-gram[k][j]);
      std::ranges::copy(targets[k], row.begin());
      compute::add_rows(x.view(), used, weights.data(), row);
      compute::scale(row, 1 / (1.001F * gram[k][k]));
      if (non_negative) std::ranges::transform(row, row.begin(), [](float value) { return std::max(value, 0.0F); });
      moved += compute::squared_distance(row, x[k]);
      std::ranges::copy(row, x[k].begin());
      if (compute::dot(row, row) > 0) used.push_back(k);
    }
    if (moved <= 1e-8F * compute::dot(x.values(), x.values())) break;
  }
  return x;
}

// Appends a column for the share of each position that no word covers.
Matrix completed(MatrixView anchors) {
  Matrix all(anchors.rows, anchors.columns + 1);
  for (std::size_t p = 0; p < all.rows(); ++p) {
    std::ranges::copy(anchors[p], all[p].begin());
    all[p].back() = std::max(0.0F, 1 - std::reduce(anchors[p].begin(), anchors[p].end()));
  }
  return all;
}

// Accumulates S'S and S'A, the sufficient statistics of the fit. Anchors are mostly 0, and zeros are skipped.
struct Moments {
  Moments(std::size_t words, std::size_t channels) : gram(words + 1, words + 1), targets(words + 1, channels) {}

  void add(const Anchored& photo) {
    const Matrix anchors = completed(photo.anchors);
    compute::SparseVector column;
    for (std::size_t k = 0; k < anchors.columns(); ++k) {
      column.clear();
      for (std::size_t p = 0; p < anchors.rows(); ++p) {
        if (anchors[p][k] > 0) column.push_back(static_cast<ConceptNumber>(p), anchors[p][k]);
      }
      if (column.size() == 0) continue;
      compute::add_rows(anchors.view(), column.numbers, column.values.data(), gram[k]);
      compute::add_rows(photo.features, column.numbers, column.values.data(), targets[k]);
    }
    is_signed = is_signed || std::ranges::min(photo.features[0]) < 0;
  }

  void add(const Moments& other) {
    combine(1, gram.values(), 1, other.gram.view().values(), gram.values());
    combine(1, targets.values(), 1, other.targets.view().values(), targets.values());
    is_signed = is_signed || other.is_signed;
  }

  Matrix gram;
  Matrix targets;
  bool is_signed = false;
};

constexpr std::size_t kFolds = 8;

std::vector<Moments> moments_by_fold(std::span<const Anchored> photos, const compute::Job& job) {
  std::vector<Moments> folds(kFolds, Moments(photos[0].anchors.columns, photos[0].features.columns));
  job.parallel_for(kFolds, 1, [&](std::size_t fold, std::size_t /*end*/) {
    for (std::size_t i = fold; i < photos.size(); i += kFolds) folds[fold].add(photos[i]);
  });
  return folds;
}

Matrix fit_without(std::span<const Moments> folds, std::size_t left_out) {
  Moments all(folds[0].gram.rows() - 1, folds[0].targets.columns());
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    if (fold != left_out) all.add(folds[fold]);
  }
  return least_squares(all.gram.view(), all.targets.view(), !all.is_signed);
}

struct Correlation {
  void add(double x, double y) { *this = {n + 1, a + x, b + y, aa + x * x, bb + y * y, ab + x * y}; }
  void add(const Correlation& o) { *this = {n + o.n, a + o.a, b + o.b, aa + o.aa, bb + o.bb, ab + o.ab}; }
  double value() const {
    const double spread = (n * aa - a * a) * (n * bb - b * b);
    return spread > 0 ? (n * ab - a * b) / std::sqrt(spread) : 0;
  }

  double n = 0, a = 0, b = 0, aa = 0, bb = 0, ab = 0;
};

void centre_on_position(std::span<float> cosines) {
  float sum = 0;
  float count = 0;
  for (const float cosine : cosines) {
    sum += std::isnan(cosine) ? 0 : cosine;
    count += std::isnan(cosine) ? 0 : 1;
  }
  for (float& cosine : cosines) cosine -= count > 1 ? sum / count : 0;
}

}  // namespace

Matrix fit_directions(std::span<const Anchored> photos, const compute::Job& job) {
  return fit_without(moments_by_fold(photos, job), kFolds);
}

Matrix precision_of(std::span<const Anchored> photos, MatrixView directions, const compute::Job& job) {
  constexpr std::size_t kMostPositions = 16'000;
  constexpr float kShrinking = 0.2F;
  const std::size_t area = photos[0].features.rows;
  const std::size_t each = std::min(area, compute::ceil_div(kMostPositions, photos.size()));
  Matrix residuals(photos.size() * each, directions.columns);
  compute::Random random(0);
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const Matrix anchors = completed(photos[i].anchors);
    const std::vector<std::uint32_t> order = random.permutation(area);
    for (std::size_t j = 0; j < each; ++j) {
      const std::span<float> residual = residuals[i * each + j];
      std::ranges::copy(photos[i].features[order[j]], residual.begin());
      for (std::size_t k = 0; k < directions.rows; ++k) {
        if (const float share = anchors[order[j]][k]; share > 0) combine(1, residual, -share, directions[k], residual);
      }
    }
  }
  Matrix covariance = compute::product(compute::transposed(residuals.view()), {residuals.view()}, job);
  float mean_variance = 1e-20F;
  for (std::size_t c = 0; c < covariance.rows(); ++c)
    mean_variance += covariance[c][c] / static_cast<float>(covariance.rows());
  compute::scale(covariance.values(), 1 / mean_variance);
  for (std::size_t c = 0; c < covariance.rows(); ++c) covariance[c][c] += kShrinking;
  return compute::inverse(std::move(covariance));
}

Basis::Basis(Matrix directions, Matrix readers)
    : directions_(std::move(directions)), readers_(std::move(readers)), gram_(readers_.rows(), readers_.rows()) {
  compute::multiply_transposed(readers_.view(), directions_.view(), gram_.values().data());
}

Basis Basis::weighed(Matrix directions, MatrixView precision) {
  Matrix readers = compute::product({directions.view()}, {precision}, compute::Job());
  return {std::move(directions), std::move(readers)};
}

Matrix Basis::maps(MatrixView features) const {
  Matrix targets(readers_.rows(), features.rows);
  compute::multiply_transposed(readers_.view(), features, targets.values().data());
  return least_squares(gram_.view(), targets.view(), true);
}

std::vector<double> evidence_for_words(std::span<const Anchored> photos, MatrixView precision,
                                       const compute::Job& job) {
  const std::size_t words = photos[0].anchors.columns;
  const std::vector<Moments> folds = moments_by_fold(photos, job);
  std::vector<std::vector<Correlation>> sums(kFolds, std::vector<Correlation>(words));
  job.parallel_for(
      kFolds, 1,
      [&](std::size_t fold, std::size_t /*end*/) {
        const Basis basis = Basis::weighed(fit_without(folds, fold), precision);
        for (std::size_t i = fold; i < photos.size(); i += kFolds) {
          const Matrix maps = basis.maps(photos[i].features);
          for (std::size_t j = 0; j < words * maps.columns(); ++j)
            sums[fold][j % words].add(maps[j % words][j / words], photos[i].anchors.data[j]);
        }
      },
      "judging the words");
  std::vector<double> evidence(words);
  for (std::size_t k = 0; k < words; ++k) {
    for (std::size_t fold = 1; fold < kFolds; ++fold) sums[0][k].add(sums[fold][k]);
    evidence[k] = sums[0][k].value();
  }
  return evidence;
}

void sharpen(std::span<Matrix> cosines) {
  std::vector<Correlation> sums(cosines[0].columns());
  for (Matrix& photo : cosines) {
    for (std::size_t p = 0; p < photo.rows(); ++p) {
      centre_on_position(photo[p]);
      for (std::size_t k = 0; k < sums.size(); ++k) {
        if (!std::isnan(photo[p][k])) sums[k].add(photo[p][k], 0);
      }
    }
  }
  for (Matrix& photo : cosines) {
    for (std::size_t j = 0; j < photo.values().size(); ++j) {
      const Correlation& word = sums[j % sums.size()];
      const double mean = word.a / word.n;
      const double standing = (photo.values()[j] - mean) / (3 * std::sqrt(word.aa / word.n - mean * mean));
      photo.values()[j] = standing > 0 ? static_cast<float>(std::min(1.0, standing)) : 0;
    }
  }
}

Matrix directions_for(MatrixView activations, MatrixView embeddings, const compute::Job& job) {
  Matrix x(activations.rows, activations.columns + 1);
  for (std::size_t i = 0; i < x.rows(); ++i) {
    x[i][0] = 1;
    std::ranges::copy(activations[i], x[i].begin() + 1);
  }
  return least_squares(compute::product(compute::transposed(x.view()), {x.view()}, job).view(),
                       compute::product(compute::transposed(x.view()), {embeddings}, job).view(), false);
}

}  // namespace whyvec::concepts
