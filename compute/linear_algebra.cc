#include "compute/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cassert>
#include <utility>

#include "compute/dense.h"
#include "compute/random.h"
#include "whyvec/error.h"

// NOLINTNEXTLINE(readability-identifier-naming): LAPACK's.
extern "C" void sgesvd_(const char*, const char*, const int*, const int*, float*, const int*, float*, float*,
                        const int*, float*, const int*, float*, const int*, int*, std::size_t, std::size_t);
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void sposv_(const char*, const int*, const int*, float*, const int*, float*, const int*, int*, std::size_t);

namespace whyvec::compute {
namespace {

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const Rows> mapped(MatrixView m) {
  return {m.data, static_cast<Eigen::Index>(m.rows), static_cast<Eigen::Index>(m.columns)};
}

}  // namespace

void multiply_transposed(MatrixView a, MatrixView b, float* out) {
  const ThreadBudget budget(1);
  Eigen::Map<Rows>(out, mapped(a).rows(), mapped(b).rows()).noalias() = mapped(a) * mapped(b).transpose();
}

Matrix product(Factor a, Factor b, const Job& job) {
  const std::size_t rows = a.transposed ? a.matrix.columns : a.matrix.rows;
  Matrix result(rows, b.transposed ? b.matrix.rows : b.matrix.columns);
  job.parallel_for(rows, 128, [&](std::size_t first, std::size_t end) {
    const ThreadBudget budget(1);
    const auto start = static_cast<Eigen::Index>(first);
    const auto count = static_cast<Eigen::Index>(end - first);
    Eigen::Map<Rows> out(result[first].data(), count, static_cast<Eigen::Index>(result.columns()));
    const auto multiply = [&](const auto& left) {
      if (b.transposed) {
        out.noalias() += left * mapped(b.matrix).transpose();
      } else {
        out.noalias() += left * mapped(b.matrix);
      }
    };
    a.transposed ? multiply(mapped(a.matrix).middleCols(start, count).transpose())
                 : multiply(mapped(a.matrix).middleRows(start, count));
  });
  return result;
}

Matrix nearest_rotation(MatrixView rows) {
  // LAPACK is column-major, so it decomposes the transpose into U S V'. The result is V U', followed by the rest of U'.
  const ThreadBudget budget(1);
  const auto m = static_cast<int>(rows.columns);
  const auto n = static_cast<int>(rows.rows);
  Matrix input(rows);
  Matrix u(rows.columns, rows.columns);
  Matrix v(rows.rows, rows.rows);
  std::vector<float> values(rows.rows);
  std::vector<float> work(128 * rows.columns);
  const auto room = static_cast<int>(work.size());
  int failure = 0;
  sgesvd_("A", "A", &m, &n, input.values().data(), &m, values.data(), u.values().data(), &m, v.values().data(), &n,
          work.data(), &room, &failure, 1, 1);
  if (failure != 0) throw Error(ErrorCode::kInvalidInput, "the concepts' directions cannot be decomposed");
  std::ranges::copy(product({v.view()}, {u.view().slice(0, rows.rows)}, Job()).values(), u.values().begin());
  return u;
}

Matrix inverse(Matrix matrix) {
  assert(matrix.rows() == matrix.columns());
  const ThreadBudget budget(1);
  Matrix result(matrix.rows(), matrix.rows());
  for (std::size_t i = 0; i < result.rows(); ++i) result[i][i] = 1;
  const auto n = static_cast<int>(matrix.rows());
  int failure = 0;
  sposv_("U", &n, &n, matrix.values().data(), &n, result.values().data(), &n, &failure, 1);
  if (failure != 0) throw Error(ErrorCode::kInvalidInput, "the features' covariance cannot be inverted");
  return result;
}

// Uses power iteration with deflation.
Matrix principal_components(Matrix rows, std::size_t count) {
  std::vector<float> way(rows.columns());
  for (std::size_t i = 0; i < rows.rows(); ++i) combine(1, way, 1 / static_cast<float>(rows.rows()), rows[i], way);
  for (std::size_t i = 0; i < rows.rows(); ++i) combine(1, rows[i], -1, way, rows[i]);
  Matrix result(count, rows.rows());
  Random random(0);
  for (std::size_t component = 0; component < count; ++component) {
    const std::span<float> along = result[component];
    std::ranges::generate(along, [&] { return random.symmetric(); });
    for (int step = 0; step < 60; ++step) {
      const float length = std::max(1e-30F, std::sqrt(dot(along, along)));
      std::ranges::fill(way, 0.0F);
      for (std::size_t i = 0; i < rows.rows(); ++i) combine(1, way, along[i] / length, rows[i], way);
      scale(way, 1 / std::max(1e-30F, std::sqrt(dot(way, way))));
      for (std::size_t i = 0; i < rows.rows(); ++i) along[i] = dot(rows[i], way);
    }
    for (std::size_t i = 0; i < rows.rows(); ++i) combine(1, rows[i], -along[i], way, rows[i]);
  }
  return result;
}

std::vector<float> fit_rates(MatrixView features, std::span<const float> rates) {
  assert(features.rows == rates.size());
  const ThreadBudget budget(1);
  const Eigen::MatrixXd x = mapped(features).cast<double>();
  const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXf>(rates.data(), x.rows()).cast<double>();
  constexpr double kRidge = 0.01;
  const auto loss = [&](const Eigen::VectorXd& w) {
    const Eigen::VectorXd logs = x * w;
    return logs.array().exp().sum() - y.dot(logs) + kRidge / 2 * w.squaredNorm();
  };

  Eigen::VectorXd w = Eigen::VectorXd::Zero(x.cols());
  for (int iteration = 0; iteration < 40; ++iteration) {  // Newton's method, with steps halved until they help.
    const Eigen::VectorXd predicted = (x * w).array().exp();
    Eigen::MatrixXd curvature = x.transpose() * (predicted.asDiagonal() * x);
    curvature.diagonal().array() += kRidge;
    Eigen::VectorXd step = curvature.ldlt().solve(x.transpose() * (predicted - y) + kRidge * w);
    for (const double before = loss(w); step.norm() > 1e-6 && loss(w - step) > before;) step /= 2;
    w -= step;
    if (step.norm() < 1e-4) break;
  }
  const Eigen::VectorXf result = w.cast<float>();
  return {result.begin(), result.end()};
}

std::vector<float> solve_symmetric(const LinearMap& apply, std::span<const float> b, int most_steps) {
  std::vector<float> x(b.size());
  std::vector<float> residual(b.begin(), b.end());
  std::vector<float> way = residual;
  std::vector<float> image(b.size());
  float left = dot(b, b);
  const float enough = 1e-9F * left;
  for (int step = 0; step < most_steps && left > enough; ++step) {
    apply(way, image);
    const float length = left / dot(way, image);
    combine(1, x, length, way, x);
    combine(1, residual, -length, image, residual);
    const float before = std::exchange(left, dot(residual, residual));
    combine(1, residual, left / before, way, way);
  }
  return x;
}

}  // namespace whyvec::compute
