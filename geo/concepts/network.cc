#include "geo/concepts/network.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/linear_algebra.h"

namespace whyvec::concepts::geo {
namespace {

using compute::transposed;
using std::numbers::pi;
using std::numbers::sqrt3;

// The Equal Earth projection, scaled as in GeoCLIP.
compute::Point equal_earth(Location location) {
  constexpr std::array kA = {1.340264, -0.081106, 0.000893, 0.003796};
  constexpr double kScale = 66.50336 / 180;
  const double theta = std::asin(sqrt3 / 2 * std::sin(location.lat * pi / 180));
  const double t2 = theta * theta;
  const double t6 = t2 * t2 * t2;
  const double derivative = kA[0] + 3 * kA[1] * t2 + t6 * (7 * kA[2] + 9 * kA[3] * t2);
  return {kScale * 2 * sqrt3 * (location.lon * pi / 180) * std::cos(theta) / (3 * derivative),
          kScale * theta * (kA[0] + kA[1] * t2 + t6 * (kA[2] + kA[3] * t2)), 0};
}

void add_output(const Branch& branch, MatrixView inputs, Matrix& sum) {
  const compute::Job job;
  const Pass pass(branch.layers, inputs, job);
  compute::combine(1, pass.output().values(), 1, sum.values(), sum.values());
}

}  // namespace

Matrix apply(const Layer& layer, MatrixView inputs, const compute::Job& job) {
  Matrix outputs = compute::product({inputs}, transposed(weights_of(layer)), job);
  for (std::size_t i = 0; i < outputs.rows(); ++i) compute::combine(1, outputs[i], 1, layer.bias, outputs[i]);
  return outputs;
}

Layer compose(const Layer& outer, const Layer& inner) {
  Matrix weights = compute::product({weights_of(outer)}, {weights_of(inner)}, compute::Job());
  Matrix bias = apply(outer, rows_of(inner.bias, inner.outputs()));
  return {{weights.values().begin(), weights.values().end()}, {bias.values().begin(), bias.values().end()}};
}

Matrix waves_at(const Branch& branch, std::span<const Location> locations) {
  const std::size_t count = branch.layers[0].inputs() / 2;
  const MatrixView frequencies{branch.frequencies.data(), count, branch.frequencies.size() / count};
  Matrix waves(locations.size(), 2 * count);
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const compute::Point v = frequencies.columns == 2 ? equal_earth(locations[i]) : compute::point_of(locations[i]);
    for (std::size_t f = 0; f < count; ++f) {
      double turns = 0;
      for (std::size_t axis = 0; axis < frequencies.columns; ++axis) turns += frequencies[f][axis] * v[axis];
      const auto angle = static_cast<float>(2 * pi * (turns - std::floor(turns)));
      waves[i][f] = std::cos(angle);
      waves[i][count + f] = std::sin(angle);
    }
  }
  return waves;
}

Pass::Pass(std::span<const Layer> layers, MatrixView input, const compute::Job& job)
    : layers_(layers), input_(input), job_(job) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    outputs_.push_back(apply(layers[i], input_of(i), job));
    if (i + 1 == layers.size()) break;
    for (float& value : outputs_.back().values()) value = std::max(value, 0.0F);
  }
}

void Pass::backward(MatrixView gradients, std::span<Layer> gradient) const {
  Matrix earlier;
  for (std::size_t i = layers_.size(); i-- > 0; gradients = earlier.view()) {
    const MatrixView input = input_of(i);
    std::ranges::copy(compute::product(transposed(gradients), {input}, job_).values(), gradient[i].weights.begin());
    std::vector<float>& bias = gradient[i].bias;
    std::ranges::fill(bias, 0.0F);
    for (std::size_t row = 0; row < gradients.rows; ++row) compute::combine(1, bias, 1, gradients[row], bias);
    if (i == 0) break;
    earlier = compute::product({gradients}, {weights_of(layers_[i])}, job_);
    std::ranges::transform(earlier.values(), input.values(), earlier.values().begin(),
                           [](float derivative, float value) { return value > 0 ? derivative : 0; });
  }
}

Matrix run(const Network& network, MatrixView inputs) {
  Matrix sum(inputs.rows, network[0].layers.back().outputs());
  for (const Branch& branch : network) add_output(branch, inputs, sum);
  return sum;
}

Matrix run(const Network& network, std::span<const Location> locations) {
  Matrix sum(locations.size(), network[0].layers.back().outputs());
  for (const Branch& branch : network) add_output(branch, waves_at(branch, locations).view(), sum);
  return sum;
}

std::vector<float> normalise(Matrix& rows) {
  std::vector<float> factors(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const float squared_length = compute::dot(rows[i], rows[i]);
    if (squared_length > 0) factors[i] = 1 / std::sqrt(squared_length);
    compute::scale(rows[i], factors[i]);
  }
  return factors;
}

Moments::Moments(MatrixView rows) : mean(rows.columns), deviation(rows.columns) {
  const auto count = static_cast<float>(rows.rows);
  for (std::size_t i = 0; i < rows.rows; ++i) compute::combine(1, mean, 1 / count, rows[i], mean);
  for (std::size_t i = 0; i < rows.rows; ++i) {
    for (std::size_t k = 0; k < rows.columns; ++k) deviation[k] += (rows[i][k] - mean[k]) * (rows[i][k] - mean[k]);
  }
  for (float& value : deviation) value = std::sqrt(value / count) + 1e-12F;
}

}  // namespace whyvec::concepts::geo
