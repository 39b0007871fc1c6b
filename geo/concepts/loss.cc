#include "geo/concepts/loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/dense.h"
#include "compute/linear_algebra.h"

namespace whyvec::concepts::geo {
namespace {

using compute::product;
using compute::transposed;

// One side's points, and the loss's gradients at them.
struct Side {
  explicit Side(Matrix raw) : points(std::move(raw)), units(points), factors(normalise(units)) {}

  // Backpropagates the gradients from the unit vectors to the raw points.
  void undo_normalising() {
    for (std::size_t i = 0; i < units.rows(); ++i)
      compute::combine(factors[i], gradients[i], -factors[i] * compute::dot(gradients[i], units[i]), units[i],
                       gradients[i]);
  }

  Matrix points;
  Matrix units;
  std::vector<float> factors;
  Matrix gradients;
};

double contrast(Side& items, Side& places, std::span<const std::uint8_t> same_spot, float scale,
                float& scale_derivative, const compute::Job& job) {
  const std::size_t n = items.units.rows();
  const Matrix cosines = product({items.units.view()}, transposed(places.units.view()), job);
  Matrix gradients = cosines;
  double loss = 0;
  scale_derivative = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const std::span<float> row = gradients[i];
    compute::exponentiate(row, scale, -scale * cosines[i][i]);
    for (std::size_t j = 0; j < n; ++j) row[j] = j != i && same_spot[i * n + j] != 0 ? 0 : row[j];
    const float total = std::reduce(row.begin(), row.end());
    loss += std::log(total);
    row[i] -= total;
    compute::scale(row, scale / total / static_cast<float>(n));
    scale_derivative += compute::dot(row, cosines[i]);
  }
  items.gradients = product({gradients.view()}, {places.units.view()}, job);
  places.gradients = product(transposed(gradients.view()), {items.units.view()}, job);
  return loss / static_cast<double>(n);
}

double divergence(Side& items, Side& places, float weight) {
  std::vector<float> gap = Moments(items.units.view()).mean;
  compute::combine(1, gap, -1, Moments(places.units.view()).mean, gap);
  const float derivative = 2 * weight / static_cast<float>(items.units.rows());
  for (std::size_t i = 0; i < items.units.rows(); ++i) {
    compute::combine(1, items.gradients[i], derivative, gap, items.gradients[i]);
    compute::combine(1, places.gradients[i], -derivative, gap, places.gradients[i]);
  }
  return weight * compute::dot(gap, gap);
}

// Returns weight * |values - targets|² over the first targets.size() values, and adds its gradient.
double pull(std::span<const float> values, std::span<const float> targets, float weight, std::span<float> gradients) {
  values = values.first(targets.size());
  compute::combine(2 * weight, values, 1, gradients, gradients);
  compute::combine(-2 * weight, targets, 1, gradients, gradients);
  return weight * compute::squared_distance(values, targets);
}

double tie(Side& side, MatrixView targets, float weight) {
  double loss = 0;
  for (std::size_t i = 0; i < targets.rows && targets.columns > 0; ++i)
    loss += pull(side.points[i], targets[i], weight / static_cast<float>(targets.values().size()), side.gradients[i]);
  return loss;
}

// Penalises the axes after the first `named`, to keep them near 0.
double restrain(Side& side, std::size_t named, float weight) {
  const std::vector<float> zeros(side.points.columns() - named);
  double loss = 0;
  for (std::size_t i = 0; i < side.points.rows() && !zeros.empty(); ++i) {
    loss += pull(side.points[i].subspan(named), zeros, weight / static_cast<float>(side.points.rows() * zeros.size()),
                 side.gradients[i].subspan(named));
  }
  return loss;
}

}  // namespace

std::vector<std::span<float>> Weights::tensors() {
  std::vector<std::span<float>> all = {basis.weights, log_scale};
  const auto add = [&](Branch& branch) {
    for (Layer& layer : branch.layers) all.insert(all.end(), {layer.weights, layer.bias});
  };
  add(encoder);
  std::ranges::for_each(projection, add);
  return all;
}

double loss_of(const Weights& weights, const Examples& examples, const Penalties& penalties, Weights& gradient,
               const compute::Job& job) {
  std::vector<Pass> branches;
  Matrix sum(examples.items.rows, weights.basis.outputs());
  for (const Branch& branch : weights.projection) {
    const MatrixView output = branches.emplace_back(branch.layers, examples.items, job).output();
    compute::combine(1, output.values(), 1, sum.values(), sum.values());
  }
  const Pass encoding(weights.encoder.layers, examples.features, job);
  const Pass projecting({&weights.basis, 1}, encoding.output(), job);
  Side items(std::move(sum));
  Side places(Matrix(projecting.output()));

  double loss = contrast(items, places, examples.same_spot, std::exp(weights.log_scale[0]), gradient.log_scale[0], job);
  loss += divergence(items, places, penalties.divergence);
  items.undo_normalising();
  places.undo_normalising();
  loss += tie(items, examples.targets, penalties.item_tie);
  loss += tie(places, examples.targets, penalties.place_tie);
  loss += restrain(items, examples.targets.columns, penalties.free);

  for (std::size_t i = 0; i < branches.size(); ++i)
    branches[i].backward(items.gradients.view(), gradient.projection[i].layers);
  projecting.backward(places.gradients.view(), {&gradient.basis, 1});
  if (!weights.encoder.layers.empty())
    encoding.backward(product({places.gradients.view()}, {weights_of(weights.basis)}, job).view(),
                      gradient.encoder.layers);
  if (penalties.origins.rows == 0) return loss;
  return loss + pull(weights.basis.weights, penalties.origins.values(),
                     penalties.drift / static_cast<float>(penalties.origins.rows), gradient.basis.weights);
}

}  // namespace whyvec::concepts::geo
