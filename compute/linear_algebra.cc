#include "compute/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <utility>

#include "compute/dense.h"
#include "compute/job.h"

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

std::vector<float> fit_rates(MatrixView features, std::span<const float> rates) {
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
