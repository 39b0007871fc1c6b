#include "compute/regression.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace whyvec::compute {

std::vector<float> fit_rates(MatrixView features, std::span<const float> rates) {
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto n = static_cast<Eigen::Index>(features.rows);
  const auto width = static_cast<Eigen::Index>(features.columns);
  const Eigen::MatrixXd x = Eigen::Map<const Rows>(features.data, n, width).cast<double>();
  const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXf>(rates.data(), n).cast<double>();
  constexpr double kRidge = 0.01;
  const auto loss = [&](const Eigen::VectorXd& w) {
    const Eigen::VectorXd logs = x * w;
    return logs.array().exp().sum() - y.dot(logs) + kRidge / 2 * w.squaredNorm();
  };

  Eigen::VectorXd w = Eigen::VectorXd::Zero(width);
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

}  // namespace whyvec::compute
