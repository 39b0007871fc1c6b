#include <cmath>
#include <numeric>

#include "compute/linear_algebra.h"
#include "geo/concepts/loss.h"
#include "tests/fixtures.h"

namespace whyvec::testing {
namespace {

using namespace concepts::geo;
using Vector = std::vector<double>;

Vector through(const std::vector<Layer>& layers, Vector x) {
  for (const Layer& layer : layers) {
    Vector y(layer.bias.begin(), layer.bias.end());
    for (std::size_t i = 0; i < layer.weights.size(); ++i) y[i / x.size()] += layer.weights[i] * x[i % x.size()];
    for (double& value : y) value = &layer == &layers.back() ? value : std::max(value, 0.0);
    x = y;
  }
  return x;
}

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

// The formula of loss.h, in float64.
double plain_loss(const Weights& w, const Examples& e, const Penalties& p) {
  const std::size_t n = e.items.rows;
  const std::size_t axes = w.basis.outputs();
  const std::size_t named = e.targets.columns;
  const auto mean = [](double sum, std::size_t count) { return sum / static_cast<double>(count); };
  std::vector<Vector> z(n, Vector(axes));
  std::vector<Vector> y;
  Vector gap(axes);
  double loss = 0;
  for (std::size_t i = 0; i < n; ++i) {
    for (const Branch& branch : w.projection)
      std::ranges::transform(z[i], through(branch.layers, {e.items[i].begin(), e.items[i].end()}), z[i].begin(),
                             std::plus{});
    y.push_back(through({w.basis}, through(w.encoder.layers, {e.features[i].begin(), e.features[i].end()})));
    for (std::size_t k = 0; k < axes; ++k) {
      gap[k] += mean(z[i][k] / std::sqrt(dot(z[i], z[i])) - y[i][k] / std::sqrt(dot(y[i], y[i])), n);
      loss += k >= named ? mean(p.free * z[i][k] * z[i][k], n * (axes - named))
                         : mean(p.item_tie * std::pow(z[i][k] - e.targets[i][k], 2) +
                                    p.place_tie * std::pow(y[i][k] - e.targets[i][k], 2),
                                n * named);
    }
  }
  for (std::size_t i = 0; i < n; ++i) {
    const auto odds = [&](std::size_t j) {
      return std::exp(std::exp(double{w.log_scale[0]}) * dot(z[i], y[j]) /
                      std::sqrt(dot(z[i], z[i]) * dot(y[j], y[j])));
    };
    double total = 0;
    for (std::size_t j = 0; j < n; ++j) total += j == i || e.same_spot[i * n + j] == 0 ? odds(j) : 0;
    loss -= mean(std::log(odds(i) / total), n);
  }
  for (std::size_t i = 0; i < p.origins.values().size(); ++i)
    loss += mean(p.drift * std::pow(double{w.basis.weights[i]} - p.origins.values()[i], 2), named);
  return loss + p.divergence * dot(gap, gap);
}

TEST(GeoLoss, GradientsMatchNumericalOnes) {
  constexpr std::size_t kItems = 9;
  unsigned seed = 0;
  const auto layer = [&](std::size_t inputs, std::size_t outputs) {
    return Layer{random_floats(inputs * outputs, ++seed), random_floats(outputs, ++seed)};
  };
  Weights weights{{{.layers = {layer(6, 5)}}, {.layers = {layer(6, 7), layer(7, 5)}}},
                  {.layers = {layer(4, 8), layer(8, 6)}},
                  layer(6, 5),
                  {1.5F}};
  const std::vector<float> data = random_floats(200, 99);
  std::vector<std::uint8_t> same_spot(kItems * kItems);
  same_spot[1] = same_spot[kItems] = same_spot[2 * kItems + 7] = same_spot[7 * kItems + 2] = 1;
  const Examples examples{{&data[0], kItems, 6}, {&data[60], kItems, 4}, {&data[100], kItems, 3}, same_spot};
  // The second leaves the contrast alone, which the ties would otherwise drown.
  for (const Penalties& penalties :
       {Penalties{3, 0.05F, 0.02F, 0.7F, 0.03F, {&data[150], 3, 6}}, Penalties{0, 0, 0, 0, 0}}) {
    Weights gradient = weights;
    const double loss = loss_of(weights, examples, penalties, gradient, compute::Job());
    EXPECT_NEAR(loss, plain_loss(weights, examples, penalties), 1e-5 * loss);
    const auto tensors = weights.tensors();
    const auto gradients = gradient.tensors();
    for (std::size_t t = 0; t < tensors.size(); ++t) {
      for (std::size_t i = 0; i < tensors[t].size(); ++i) {
        float& weight = tensors[t][i];
        const float before = weight;
        const double up = weight = before + 1e-4F;
        const double above = plain_loss(weights, examples, penalties);
        const double down = weight = before - 1e-4F;
        const double numerical = (above - plain_loss(weights, examples, penalties)) / (up - down);
        weight = before;
        EXPECT_NEAR(gradients[t][i], numerical, 1e-5 + 1e-3 * std::abs(numerical)) << "tensor " << t << ", " << i;
      }
    }
  }
}

TEST(GeoLoss, TheNearestRotationIsOrthonormalAndSymmetricToItsRows) {
  const std::vector<float> values = random_floats(60, 3);
  const MatrixView rows{values.data(), 5, 12};
  const Matrix rotation = compute::nearest_rotation(rows);
  const Matrix squares = compute::product({rotation.view()}, compute::transposed(rotation.view()), compute::Job());
  const Matrix mixed = compute::product({rotation.view()}, compute::transposed(rows), compute::Job());
  for (std::size_t i = 0; i < 12; ++i) {
    for (std::size_t j = 0; j < 12; ++j) EXPECT_NEAR(squares[i][j], i == j ? 1 : 0, 1e-5);
    for (std::size_t j = 0; j < 5; ++j) EXPECT_NEAR(mixed[i][j], i < 5 ? mixed[j][i] : 0, 1e-4);
    if (i < 5) {
      EXPECT_GT(mixed[i][i], 0);
    }
  }
}

}  // namespace
}  // namespace whyvec::testing
